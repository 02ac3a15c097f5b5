"""Trees: their type, their shape, their F1, and the files that hold them."""
