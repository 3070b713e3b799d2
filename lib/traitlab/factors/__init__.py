"""Finding the traits in answers, and how stable and meaningful they are."""
