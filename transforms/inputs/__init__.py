"""Reading what users bring: folder layouts, manifests and files of descriptions, and matching their ids."""
