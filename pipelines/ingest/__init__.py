"""The first stage, on Beam: images and descriptions become tables."""
