from traitlab.data.pools import item_pool as item_pool

from . import claims as claims
from .writing import constructs as constructs
