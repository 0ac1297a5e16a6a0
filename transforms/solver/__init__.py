"""Logistic regression for many words at once."""
