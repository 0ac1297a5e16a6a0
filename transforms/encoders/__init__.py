"""The networks that turn pixels into vectors, and their fine-tuning."""
