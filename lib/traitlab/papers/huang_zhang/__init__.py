"""Huang and Zhang (2022): finding factors with a variational autoencoder."""
