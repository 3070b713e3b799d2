"""Each paper's published figures and particular choices, and the verdicts on them."""
