"""Whole frames: finding their objects, measuring them, and what spatial words mean among them."""
