"""Files at any URI, progress, and keeping credentials out of sight."""
