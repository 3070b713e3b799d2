from traitlab.data.pools import item_pool as item_pool

from . import claims as claims
from .pilot import load_pilot as load_pilot
from .writing import constructs as constructs
