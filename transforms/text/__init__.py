"""From text to words, in each language."""
