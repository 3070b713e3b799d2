"""Thresholds, polychoric correlations and their sampling errors."""
