"""Scoring a recipe on objects that it was not fitted on, and by the published protocols."""
