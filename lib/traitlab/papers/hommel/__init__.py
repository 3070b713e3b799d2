"""Hommel et al. (2022): writing items with GPT-2. These are the names that its notebooks call."""

from traitlab.data.pools import item_pool as item_pool
from traitlab.papers.hommel import claims as claims
from traitlab.papers.hommel.pilot import load_pilot as load_pilot
from traitlab.papers.hommel.writing import constructs as constructs
