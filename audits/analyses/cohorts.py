"""Who is in each study: the table that a manuscript opens with."""

import pandas as pd

from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.evaluation.fit import Steps
from cohort_audit.audits.results import Grid
from cohort_audit.audits.writeup import Writeup
from cohort_audit.contracts.privacy import MIN_GROUP

_HEADINGS = {"bmi": "BMI"}


def run(context: Context, writeup: Writeup) -> Steps[None]:
    yield []
    data = context.data
    samples = data.samples.assign(group=data.samples.get("group", data.samples["label"] + "s"))
    traits = data.covariates.assign(reads=samples["reads"]).dropna(axis=1, how="all")
    parts = list(samples.groupby(["study", "group"]))
    if len(context.layout.ids) > 1:
        parts += [(("all", group), own) for group, own in samples.groupby("group")]
    rows = []
    for names, own in parts:
        cells = [_cell(values.iloc[own.index], own["unit"]) for _, values in traits.items()]
        rows.append([*names, f"{len(own):,}", f"{own['unit'].nunique():,}", *cells])
    columns = [
        "study",
        "group",
        "samples",
        "people or clusters",
        *(_HEADINGS.get(str(n), str(n)) for n in traits),
    ]
    writeup.charts.append(Grid(title="Characteristics of the analysed samples", columns=columns, rows=rows))
    writeup.say(
        "Numbers are medians with their quartiles; categories are shares of the samples that record them"
    )
    writeup.limits = (
        "Related, matched or look-alike samples count as one cluster. The other columns describe samples, "
        f"and hide what fewer than {MIN_GROUP} people record."
    )


def _cell(values: pd.Series, units: pd.Series) -> str:
    known = values.dropna()
    if known.empty:
        return "not recorded"
    summary = _summary(known, units) if units[known.index].nunique() >= MIN_GROUP else "too few to show"
    return summary + (f"; {len(values) - len(known):,} missing" if len(known) < len(values) else "")


def _summary(values: pd.Series, units: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        return "{} ({} to {})".format(
            *(f"{q:,.0f}" if q >= 100 else f"{q:.3g}" for q in values.quantile([0.5, 0.25, 0.75]))
        )
    shares = values.value_counts(normalize=True).sort_index()
    common = shares[units.groupby(values).nunique() >= MIN_GROUP]
    if common.empty:
        return f"{len(shares):,} values"
    names = [f"{level:g}" if isinstance(level, float) else level for level in common.index]
    parts = [f"{name} {share:.0%}" for name, share in zip(names, common, strict=True)]
    if len(common) < len(shares):
        parts.append(f"rarer values {1 - common.sum():.0%}")
    return ", ".join(parts)
