"""The second stage, on Ray actors: frames become feature vectors."""
