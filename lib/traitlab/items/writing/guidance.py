"""Steering a model towards a construct, and away from what it has already written about it.

This is classifier-free guidance. A token's lift is its log-probability after the prompt less that
after the same prompt without the construct. Tokens are favoured by their lift, and by how much
likelier they are with the key asked for than with the other. The constants were chosen by reading
samples for other constructs than those that the manual reports on.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

_STRENGTH, _KEY_STRENGTH = 2.0, 3.0
# Unlimited, the lift makes most items repeat the construct's name or one favourite word. So it has
# a limit, which falls for a word each time that an item of the construct uses it.
_MOST_LIFT, _FATIGUE, _LEAST_LIMIT = 3.0, 0.25, 0.75
_PLAUSIBLE = 0.03  # tokens less likely than this times the best stay out, whatever their lift
_BREVITY = 1.5  # added to the logit of ending, since a sentence that runs on tends to lose sense


class Guidance:
    """The guidance of one draw of samples.

    Parameters
    ----------
    neutral, opposite : sequence of str
        Each sample's prompt without its construct, and with the other key.
    constructs : sequence of str
        Each sample's construct. Those of one construct share a count of the tokens used.
    """

    def __init__(
        self, neutral: Sequence[str], opposite: Sequence[str], constructs: Sequence[str]
    ) -> None:
        self.contrasts = [*neutral, *opposite]
        self._topics = pd.factorize(pd.Series(constructs))[0]
        self._limits = torch.empty(0)  # (constructs, vocabulary), once that is known

    def steer(self, logits: torch.Tensor, who: np.ndarray, endings: np.ndarray) -> torch.Tensor:
        """Combine the logits after the own, neutral and opposite prompts of the samples `who`.

        They have the shape (3, samples, vocabulary).
        """
        own, neutral, opposite = logits.float().log_softmax(-1)
        if not len(self._limits):
            self._limits = own.new_full((self._topics.max() + 1, own.shape[1]), _MOST_LIFT)
        lift = (own - neutral).minimum(self._limits[self._topics[who]])
        steered = rule_out_implausible(own).add_(lift, alpha=_STRENGTH)
        steered.add_(own - opposite, alpha=_KEY_STRENGTH)[:, endings] += _BREVITY
        return steered

    def record(self, who: np.ndarray, tokens: torch.Tensor) -> None:
        """Note the tokens that the samples `who` have just drawn."""
        for topic, token in zip(self._topics[who], tokens.tolist(), strict=True):
            limit = self._limits[topic, token]
            self._limits[topic, token] = (1 / (1 / limit + _FATIGUE / _MOST_LIFT)).clamp(
                _LEAST_LIMIT
            )


def rule_out_implausible(logits: torch.Tensor) -> torch.Tensor:
    """Set the logits that lie far below their row's best to minus infinity."""
    floor = logits.amax(-1, keepdim=True) + np.log(_PLAUSIBLE)
    return logits.masked_fill(logits < floor, -torch.inf)
