"""Hommel et al. (2022): writing items with GPT-2. These are the names that its notebooks call."""

from traitlab.data.pools import item_pool as item_pool
from traitlab.items.fielding.choosing import PREDICTED as PREDICTED
from traitlab.items.fielding.choosing import choose_scales as choose_scales
from traitlab.items.fielding.choosing import compare_with_chance as compare_with_chance
from traitlab.items.fielding.choosing import shortlist as shortlist
from traitlab.items.ledger import funnel as funnel
from traitlab.items.prediction.screening import paper_screen as paper_screen
from traitlab.items.yields import remaining_items as remaining_items
from traitlab.items.yields import usable_yield as usable_yield
from traitlab.papers.hommel import claims as claims
from traitlab.papers.hommel.fielding import accumulations as accumulations
from traitlab.papers.hommel.fielding import compare_recipes as compare_recipes
from traitlab.papers.hommel.fielding import describe_questionnaire as describe_questionnaire
from traitlab.papers.hommel.fielding import describe_scales as describe_scales
from traitlab.papers.hommel.fielding import describe_yield as describe_yield
from traitlab.papers.hommel.fielding import field as field
from traitlab.papers.hommel.fielding import follow_up as follow_up
from traitlab.papers.hommel.fielding import judge as judge
from traitlab.papers.hommel.fielding import pooled as pooled
from traitlab.papers.hommel.fielding import rated_as_in_paper as rated_as_in_paper
from traitlab.papers.hommel.fielding import shown as shown
from traitlab.papers.hommel.pilot import load_pilot as load_pilot
from traitlab.papers.hommel.writing import constructs as constructs
