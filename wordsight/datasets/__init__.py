"""Getting data: the UW set, a sheet for collecting descriptions, and the demo's generated set."""
