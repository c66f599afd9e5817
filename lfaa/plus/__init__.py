"""LFAA+, this project's own attack. It grew from Equation 4, and isn't the paper's method."""
