"""Alpha, omega, item analysis and kappa."""
