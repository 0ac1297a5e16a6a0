"""From a spoken request to a small tree: what is wanted, how many, where it is, and what is ruled out."""
