"""The evidence on keyed scales, and the verdicts that follow from it."""
