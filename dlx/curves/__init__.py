"""Learning curves, and their extrapolation."""
