"""What a run leaves: figures, tables, the report and the published pages."""
