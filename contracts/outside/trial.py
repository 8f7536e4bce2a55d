"""What a script scored on labels that mean nothing, and what follows for its true result.

Whatever lets an analysis see the labels of the rows that it scores (features chosen on all rows, a
correction that protects the label, oversampling before the folds, the best of many tries) works as well on
shuffled labels. An honest analysis scores 0.5 on those, or a little less.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

_FALSE_ALARMS = 0.005
_NEGLIGIBLE = 0.02  # a very large study can prove an inflation that changes no conclusion
_MUST_RULE_OUT = 0.1
_MAY_LOSE = 0.05  # about what an honest model moves by when its columns change places


@dataclass(frozen=True, eq=False)
class Trial:
    auc: float
    null: np.ndarray
    """The AUC of each shuffled run, against the labels that it was given."""
    renamed_auc: float
    """On the true labels, with each feature under another's name; NaN if the script then failed."""
    blind_auc: float
    """The mean AUC of the shuffled runs against the true labels, which they were not given."""
    is_paired: bool = False
    """Some units have both labels, and their samples are compared with each other alone."""

    def null_bound(self, level: float) -> float:
        """A one-sided confidence limit of the mean AUC on shuffled labels, by Student's t."""
        error = self.null.std(ddof=1) / np.sqrt(len(self.null))
        return float(self.null.mean() + stdtrit(len(self.null) - 1, level) * error)

    @property
    def is_inflated(self) -> bool:
        return bool(self.null_bound(_FALSE_ALARMS) > 0.5 and self.null.mean() > 0.5 + _NEGLIGIBLE)

    @property
    def has_lead(self) -> bool:
        """Whether at most one shuffle in twenty scores as much."""
        return bool((self.null >= self.auc).mean() <= 0.05)

    @property
    def doubt(self) -> tuple[str, str] | None:
        """Why shuffles at chance do not clear the script's lead, and what would."""
        if not self.has_lead:
            return None
        inside = "Make every choice inside the script, from the labels that it is given, and probe it again."
        if self.blind_auc > (0.5 + self.auc) / 2:
            return (
                f"it ignores its labels: given shuffled ones, it scores {self.blind_auc:.2f} on yours",
                inside,
            )
        if np.isnan(self.renamed_auc):
            return "it fails once the features' names are dealt at random", inside
        if self.renamed_auc < self.auc - _MAY_LOSE:
            return f"it falls to {self.renamed_auc:.2f} once the features' names are dealt at random", inside
        if self.null_bound(0.95) > 0.5 + _MUST_RULE_OUT:
            return "the shuffles are too few to rule out an inflation", "Probe it again with more --shuffles."
        return None

    @property
    def clears(self) -> bool:
        return not self.is_inflated and not self.doubt

    @property
    def in_words(self) -> str:
        return (
            f"your analysis scores {self.null.mean():.2f} on labels that mean nothing; "
            f"on yours, {self.auc:.2f}{' (within each person or pair that has both labels)' * self.is_paired}"
        )
