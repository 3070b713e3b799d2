"""Exploratory factor analysis, rotation, parallel analysis and congruence."""
