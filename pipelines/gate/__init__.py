"""Comparing a new version with an earlier one before it is published."""
