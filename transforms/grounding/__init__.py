"""Scoring with fitted classifiers: a word, a phrase, and whether it fits. It needs only NumPy."""
