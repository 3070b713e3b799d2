"""What an item's wording tells: its correlations, its faults, and whether to choose it."""

from traitlab.items.prediction.predictor import (
    embed,
    predict_desirability,
    predict_reliability,
    reliability_interval,
)

__all__ = ["embed", "predict_desirability", "predict_reliability", "reliability_interval"]
