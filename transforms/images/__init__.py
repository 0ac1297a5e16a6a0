"""One frame's pixels: decoding, cropping, and what the encoders take."""
