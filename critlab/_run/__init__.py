"""Running notebooks, and writing what they produce."""
