"""One module a stage, each wiring transforms to an engine and to the store."""
