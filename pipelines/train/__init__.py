"""The third stage, on Ray Tune: vectors and descriptions become classifiers."""
