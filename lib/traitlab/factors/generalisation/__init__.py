"""Whether factors hold in other groups and smaller surveys, and what they predict."""
