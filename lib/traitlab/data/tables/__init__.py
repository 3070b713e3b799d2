"""A file to a grid of cells, and back."""
