"""What a version knows, how it differs from another, and what would help it most."""
