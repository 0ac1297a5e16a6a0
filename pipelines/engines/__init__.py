"""Starting, joining and stopping Beam and Ray."""
