"""From vectors and descriptions to classifiers."""
