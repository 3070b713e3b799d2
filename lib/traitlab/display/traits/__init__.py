"""Figures and sliders for finding traits."""
