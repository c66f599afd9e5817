"""The attack interface, the ε-ball, and what trainable attacks share."""
