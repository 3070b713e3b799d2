"""The figures and sliders of notebooks 01 to 05."""

from traitlab.display.discovery import plot_count as plot_count
from traitlab.display.discovery import plot_levels as plot_levels
from traitlab.display.discovery import plot_response_curves as plot_response_curves
from traitlab.display.traits.factors import DROP as DROP
from traitlab.display.traits.factors import plot_congruence as plot_congruence
from traitlab.display.traits.factors import plot_item_maps as plot_item_maps
from traitlab.display.traits.factors import plot_lineage as plot_lineage
from traitlab.display.traits.factors import plot_muted_items as plot_muted_items
from traitlab.display.traits.factors import plot_scale_maps as plot_scale_maps
from traitlab.display.traits.factors import plot_thresholds as plot_thresholds
from traitlab.display.traits.generalisation import plot_groups as plot_groups
from traitlab.display.traits.generalisation import plot_latent_means as plot_latent_means
from traitlab.display.traits.generalisation import plot_prediction as plot_prediction
from traitlab.display.traits.generalisation import plot_reliability as plot_reliability
from traitlab.display.traits.network import plot_latent_variance as plot_latent_variance
from traitlab.display.traits.network import plot_network as plot_network
from traitlab.display.traits.network import plot_training as plot_training
from traitlab.display.traits.sliders import muting_slider as muting_slider
from traitlab.display.traits.sliders import threshold_slider as threshold_slider
from traitlab.display.traits.sweeps import plot_counts as plot_counts
from traitlab.display.traits.sweeps import plot_item_fit as plot_item_fit
from traitlab.display.traits.sweeps import plot_sweep as plot_sweep
