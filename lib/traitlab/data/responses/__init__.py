"""A grid of cells to answers: platforms, blocks, codes and careless people."""
