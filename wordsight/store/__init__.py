"""The store: its files, tables, weights, registry and run records."""
