"""The figures of a validation, and its Word file."""

from traitlab.display.scales.figures import plot_information, plot_loadings, plot_path_diagram

__all__ = ["plot_information", "plot_loadings", "plot_path_diagram"]
