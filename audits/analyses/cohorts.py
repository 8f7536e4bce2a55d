"""Who is in each study: the table that a manuscript opens with."""

import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.results import Grid
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.privacy import MIN_GROUP

MAX_LEVELS = 6


def run(context: Context, writeup: Writeup) -> Steps[None]:
    yield []
    data = context.data
    traits = data.covariates.assign(reads=data.samples["reads"]).dropna(axis=1, how="all")
    rows = []
    for (study, label), own in data.samples.groupby(["study", "label"]):
        cells = [_summary(values.iloc[own.index].dropna(), own["unit"]) for _, values in traits.items()]
        rows.append([study, f"{label}s", f"{len(own):,}", f"{own['unit'].nunique():,}", *cells])
    columns = ["study", "group", "samples", "units", *traits]
    writeup.charts.append(Grid(title="Characteristics of the analysed samples", columns=columns, rows=rows))
    writeup.say(
        "Numbers are medians with their quartiles; categories are shares of the samples that record them"
    )
    writeup.limits = (
        f"It describes samples, not people, and leaves blank what fewer than {MIN_GROUP} units record."
    )


def _summary(values: pd.Series, units: pd.Series) -> str:
    if units[values.index].nunique() < MIN_GROUP:
        return ""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        return "{} ({} to {})".format(
            *(f"{q:,.0f}" if q >= 100 else f"{q:.3g}" for q in values.quantile([0.5, 0.25, 0.75]))
        )
    shares = values.value_counts(normalize=True).sort_index()
    common = shares[units.groupby(values).nunique() >= MIN_GROUP]
    if len(shares) > MAX_LEVELS or common.empty:
        return f"{len(shares):,} values"
    names = [f"{level:g}" if isinstance(level, float) else level for level in common.index]
    parts = [f"{name} {share:.0%}" for name, share in zip(names, common, strict=True)]
    if len(common) < len(shares):
        parts.append(f"rarer values {1 - common.sum():.0%}")
    return ", ".join(parts)
