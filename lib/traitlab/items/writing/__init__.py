"""Writers of items: tuning a language model and sampling from it."""
