"""Making a frozen classifier fast without changing the function that it computes."""
