"""What a robot calls: a loaded model, its scenes, and teaching. Nothing here imports Ray or Beam."""
