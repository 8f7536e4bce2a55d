"""Every analysis, in the order of the report."""

from collections.abc import Callable
from dataclasses import dataclass

from cohort_audit.audits.analyses import (
    ablation,
    adaptation,
    associations,
    baselines,
    calibration,
    cohorts,
    community,
    diversity,
    loso,
    markers,
    panel,
    permutation,
    pooled,
    pooling,
    portability,
    probe,
    rarefaction,
    review,
    seeds,
    shift,
    signature,
    specificity,
    subgroups,
    transfer,
    within,
)
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.kinds.kind import Trait


@dataclass(frozen=True)
class Analysis:
    name: str
    title: str
    run: Callable[[Context, Writeup], Steps[None]]
    core: bool = False
    """It runs by default."""
    needs: Trait | None = None


ANALYSES = (
    Analysis("probe", "Your analysis on shuffled labels", probe.run),
    Analysis("review", "Review of outside results", review.run, core=True),
    Analysis("pooled", "Pooled cross-validation", pooled.run, core=True),
    Analysis("transfer", "Transfer to the benchmarks", transfer.run, core=True),
    Analysis("within", "Signal within each study", within.run, core=True),
    Analysis("loso", "Leaving one study out", loso.run, core=True),
    Analysis("baselines", "What the profile has to beat", baselines.run, core=True),
    Analysis("specificity", "Groups that the model never saw", specificity.run, core=True),
    Analysis("community", "Whole profiles by study and label", community.run, core=True),
    Analysis("associations", "Features that differ", associations.run, core=True),
    Analysis("signature", "Gene signature", signature.run, core=True, needs="expression"),
    Analysis("calibration", "Calibration", calibration.run, core=True),
    Analysis("cohorts", "Cohort characteristics", cohorts.run, core=True),
    Analysis("panel", "A reduced panel", panel.run),
    Analysis("seeds", "Sensitivity to the seed", seeds.run),
    Analysis("permutation", "Within-study permutation test", permutation.run),
    Analysis("subgroups", "Subgroups", subgroups.run),
    Analysis("markers", "Marker directions", markers.run),
    Analysis("portability", "Stable markers only", portability.run),
    Analysis("ablation", "Without one feature", ablation.run),
    Analysis("adaptation", "Adaptation with local labels", adaptation.run),
    Analysis("shift", "Distribution shift", shift.run),
    Analysis("diversity", "Diversity alone", diversity.run, needs="abundances"),
    Analysis("rarefaction", "Sequencing depth", rarefaction.run, needs="abundances"),
    Analysis("pooling", "Adding a benchmark to training", pooling.run),
)
NAMES = tuple(analysis.name for analysis in ANALYSES)
