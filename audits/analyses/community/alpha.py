"""Diversity within samples, by label in each study, at equal depth."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr

from cohort_audit.audits.analyses.by_group import boxes
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.results import WITHHELD, Box, Boxes
from cohort_audit.audits.stats.effect_summary import summarise
from cohort_audit.audits.stats.rank_effects import Groups, basis_of, rank_effects, rank_scores
from cohort_audit.audits.stats.resampling import stream
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.wording import count, listed

SHALLOW = 0.1
"""A sample with less than this share of its study's median reads is left out, and does not set the depth."""
_MOST_READS = 9e8  # numpy draws from under 10⁹
INDICES = {"shannon": "Shannon index", "richness": "Taxa observed"}
SUBJECTS = {"shannon": "Shannon diversity", "richness": "Richness"}


def diversity(abundances: sparse.csr_array, depth: int | None, rng: np.random.Generator) -> pd.DataFrame:
    """Of `depth` reads drawn without replacement. Richness follows the reads, so it needs a depth."""
    found = []
    for row in np.split(abundances.data, abundances.indptr[1:-1]):
        drawn = rng.multivariate_hypergeometric(np.sort(row).astype(int), depth) if depth else row
        found.append((entr(drawn / drawn.sum()).sum(), np.count_nonzero(drawn)))
    return pd.DataFrame(found, columns=list(INDICES), dtype=float).iloc[:, : 2 if depth else 1]


def describe(context: Context, writeup: Writeup, by_study: dict[str, Rows]) -> None:
    data, depths, withheld = context.data, {}, context.withheld(by_study)
    drawn: dict[str, list[Box]] = {index: [] for index in INDICES}
    for study, rows in by_study.items():
        if not len(rows):
            continue
        values, depth = data.profiles.values[rows], None
        if data.studies[study].value_unit == "counts":
            values = (values * min(1, _MOST_READS / values.sum(axis=1).max())).rint()
            reads = values.sum(axis=1)
            deep = reads >= SHALLOW * np.median(reads)
            rows, values, depth = rows[deep], values[deep], int(reads[deep].min())
            depths[study] = depth
            writeup.add(study, "depth", depth, n=len(rows))
            if shallow := int((~deep).sum()):
                writeup.notes.append(f"Diversity in {study} leaves out {count(shallow, 'shallow sample')}.")
        table = diversity(values, depth, stream(context.seed, "diversity", study))
        groups = Groups.of(context.layout.unit[rows], context.labels[rows])
        constant = basis_of(np.ones((len(groups.unit), 1)))
        effects = rank_effects(rank_scores(table.to_numpy(np.float32), groups), groups, constant)
        for index, p in summarise([effects], table.columns)["p"].items():
            writeup.add(study, f"{index}_p", p, n=len(rows))
        name = f"{study}, {depth:,} reads" if depth else f"{study}, not rarefied"
        for index in table:
            for box in boxes(data, rows, table[index].to_numpy(), name):
                drawn[index].append(box)
                writeup.add(study, index, box.percentiles[2], box.group, n=box.units)

    writeup.charts[:0] = [
        Boxes(title=f"{subject} by study", x_label=INDICES[index], boxes=drawn[index])
        for index, subject in SUBJECTS.items()
        if drawn[index]
    ]
    for index, subject in SUBJECTS.items():
        if tested := {
            study: p.value for (study, name, _), p in writeup.metrics.items() if name == f"{index}_p"
        }:
            differing = [study + WITHHELD * (study in withheld) for study, p in tested.items() if p < 0.05]
            writeup.say(
                f"{subject} differs between cases and controls (p < 0.05, unadjusted) in {len(differing)} of "
                f"{count(len(tested), 'study', 'studies')}" + f": {listed(differing)}" * bool(differing)
            )
    if depths:
        span = " to ".join(f"{depth:,}" for depth in sorted({min(depths.values()), max(depths.values())}))
        writeup.method += (
            " For richness and Shannon diversity (Shannon 1948), each study's counts were rarefied once "
            "to the depth of its smallest sample, leaving out samples with under a tenth of its median "
            f"reads. The depth was {span} reads."
        )
    if len(depths) < len(by_study):
        writeup.method += " Without read counts, Shannon diversity (Shannon 1948) was taken from the shares."
    if any(name == "shannon_p" for _, name, _ in writeup.metrics):
        writeup.method += (
            " Diversity was compared by a rank test (Wilcoxon 1945) that counts each person once."
        )
