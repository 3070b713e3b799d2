"""Huang and Zhang (2022): finding factors with a variational autoencoder.

These are the names that notebooks 01 to 05 call.
"""

from traitlab.data.public import read_spi as read_spi
from traitlab.factors.generalisation.groups import NOTABLE as NOTABLE
from traitlab.factors.generalisation.groups import compare_groups as compare_groups
from traitlab.factors.generalisation.groups import largest_gaps as largest_gaps
from traitlab.factors.generalisation.invariance import compare_scales as compare_scales
from traitlab.factors.generalisation.scores import predict_criteria as predict_criteria
from traitlab.factors.generalisation.scores import prediction_intervals as prediction_intervals
from traitlab.factors.generalisation.scores import reliability as reliability
from traitlab.factors.generalisation.scores import scale_alphas as scale_alphas
from traitlab.factors.muting import marked_items as marked_items
from traitlab.factors.muting import mute as mute
from traitlab.factors.naming import closest_scales as closest_scales
from traitlab.factors.stability import cluster_factors as cluster_factors
from traitlab.factors.stability import top_items as top_items
from traitlab.factors.trials import EVERY_LATENT as EVERY_LATENT
from traitlab.factors.trials import item_correlations as item_correlations
from traitlab.factors.trials import measures as measures
from traitlab.factors.trials import run_trial as run_trial
from traitlab.factors.trials import usable_size as usable_size
from traitlab.papers.huang_zhang import claims as claims
from traitlab.papers.huang_zhang import findings as findings
from traitlab.papers.huang_zhang import studies as studies
from traitlab.papers.huang_zhang import sweeps as sweeps
