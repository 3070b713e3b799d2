"""Factor models: lavaan's syntax, the one estimator, and what is read from a fit."""
