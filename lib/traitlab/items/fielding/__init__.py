"""Ratings, questionnaires and the pilot."""
