"""What decides whether a new version may replace an earlier one."""
