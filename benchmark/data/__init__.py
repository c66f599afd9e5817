"""Image sets, label tables and class names."""
