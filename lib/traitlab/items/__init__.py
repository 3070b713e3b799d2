"""Writing, judging and fielding items."""
