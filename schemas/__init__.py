"""What the tables and the configuration hold."""
