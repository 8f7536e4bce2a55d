"""A published gene signature."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_MOST_LACKING = 1 / 3  # of the weight; beyond it, what is scored is another signature


@dataclass(frozen=True)
class Signature:
    weights: Mapping[str, float]
    """By gene: its coefficient, or else its direction, as 1 or -1."""
    has_coefficients: bool = False
    intercept: float = 0.0
    cutoff: float | None = None
    """The score, intercept included, from which a sample is called a case."""

    def gap(self, present: Collection[str]) -> str | None:
        """What a study with these genes lacks, if that is too much for a verdict on the signature."""
        kept = [weight for gene, weight in self.weights.items() if gene in present]
        lacking = 1 - sum(map(abs, kept)) / sum(map(abs, self.weights.values()))
        if round(lacking, 9) >= round(_MOST_LACKING, 9):
            return f"{lacking:.0%} of the signature's {'weight' if self.has_coefficients else 'genes'}"
        for is_up in {weight > 0 for weight in self.weights.values()} - {weight > 0 for weight in kept}:
            return f"every gene that is {'up' if is_up else 'down'} in cases"
        return None
