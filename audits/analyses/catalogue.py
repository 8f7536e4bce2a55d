"""Every analysis, in the order of the report."""

from collections.abc import Callable
from dataclasses import dataclass

from cohort_audit.audits.analyses import (
    ablation,
    adaptation,
    baselines,
    calibration,
    diversity,
    loso,
    markers,
    panel,
    permutation,
    pooled,
    pooling,
    portability,
    rarefaction,
    seeds,
    shift,
    signature,
    subgroups,
    transfer,
    within,
)
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.declarations.base import Kind


@dataclass(frozen=True)
class Analysis:
    name: str
    title: str
    run: Callable[[Context, Writeup], Steps]
    kinds: tuple[Kind, ...] = ("taxa",)
    filler: bool = False
    """It has many fits and little else to do, so they wait for cores that the others leave idle."""


ANALYSES = (
    Analysis("pooled", "Pooled cross-validation", pooled.run),
    Analysis("transfer", "Transfer to the benchmarks", transfer.run),
    Analysis("within", "Signal within each study", within.run),
    Analysis("loso", "Leaving one study out", loso.run),
    Analysis("baselines", "What the profile has to beat", baselines.run),
    Analysis("panel", "A reduced panel", panel.run),
    Analysis("seeds", "Sensitivity to the seed", seeds.run),
    Analysis("permutation", "Within-study permutation test", permutation.run, filler=True),
    Analysis("calibration", "Calibration", calibration.run),
    Analysis("subgroups", "Subgroups", subgroups.run),
    Analysis("markers", "Marker directions", markers.run),
    Analysis("portability", "Stable markers only", portability.run),
    Analysis("ablation", "Without one feature", ablation.run),
    Analysis("adaptation", "Adaptation with local labels", adaptation.run),
    Analysis("shift", "Distribution shift", shift.run),
    Analysis("diversity", "Diversity alone", diversity.run),
    Analysis("rarefaction", "Sequencing depth", rarefaction.run),
    Analysis("pooling", "Adding a benchmark to training", pooling.run),
    Analysis("signature", "Gene signature", signature.run, kinds=("genes",)),
)
NAMES = tuple(analysis.name for analysis in ANALYSES)
