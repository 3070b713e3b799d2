"""Running the notebooks unattended: checks, papermill, resuming and grids."""
