"""The charts of a signature. None holds a single sample's score."""

import math

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.curves import MAX_CURVES, curves
from cohort_audit.audits.analyses.signature.figures import Scored
from cohort_audit.audits.evaluation.context import Context
from cohort_audit.audits.results import Bars, Chart, Estimate, Forest, Plot, Series
from cohort_audit.audits.writeup import estimate
from cohort_audit.contracts.declarations.settings import SignatureSettings

TOP_GENES = 20
MAX_POINTS = 1000
_SMALLEST_FDR = 1e-300


def performance(context: Context, shown: list[Scored]) -> list[Chart]:
    if not shown:
        return []
    estimates = [estimate(scored.label, scored.auc, scored.group) for scored in shown]
    charts: list[Chart] = [Forest(title="AUC of the signature", estimates=estimates)]
    held_out = [scored for scored in shown if scored.group == "signature score"]
    if held_out:
        charts += curves(
            context, {scored.label: scored.predictions for scored in held_out}, "the signature score"
        )
    return charts + [_distribution(context, scored) for scored in held_out[:MAX_CURVES]]


def _distribution(context: Context, scored: Scored) -> Plot:
    """In bins of a round width, so that the edges do not give the extreme scores away."""
    scores = scored.predictions.scores
    wanted = max(np.ptp(scores), 0.1) / np.clip(math.sqrt(len(scores)) * 1.5, 6, 24)
    power = 10 ** math.floor(math.log10(wanted))
    width = next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= wanted)
    bins = np.floor(scores / width).astype(int)
    centres = ((np.arange(bins.min(), bins.max() + 1) + 0.5) * width).round(6).tolist()
    labels = context.labels[scored.predictions.rows]
    series = [
        Series(label=name, x=centres, y=np.bincount(bins[own] - bins.min(), minlength=len(centres)).tolist())
        for name, own in (("controls", ~labels), ("cases", labels))
    ]
    return Plot(
        title=f"Signature scores: {scored.label}",
        x_label="Score",
        y_label="Samples",
        series=series,
        style="steps",
        x_marks={"threshold": scored.threshold} if math.isfinite(scored.threshold) else {},
    )


def genes(tests: pd.DataFrame, signature: pd.DataFrame, settings: SignatureSettings) -> list[Chart]:
    if tests.empty:
        return []
    points = np.column_stack([tests["log2_fold_change"], -np.log10(tests["fdr"].clip(_SMALLEST_FDR))])
    chosen = tests["gene"].isin(signature["gene"]).to_numpy()
    least = settings.log2_fold_change
    volcano = Plot(
        title="Differential expression in the sources (overlapping points thinned)",
        x_label="log2 fold change, cases over controls",
        y_label="−log10 FDR",
        series=[
            _cloud(f"{name} ({own.sum():,})", points[own])
            for name, own in (("other genes", ~chosen), ("signature", chosen))
            if own.any()
        ],
        style="points",
        x_marks={f"−{least:g}": -least, f"+{least:g}": least} if least else {},
        y_marks={f"FDR {settings.fdr:g}": -math.log10(settings.fdr)} if settings.fdr < 1 else {},
    )
    if signature.empty:
        return [volcano]
    top = signature.head(TOP_GENES)
    bars = [
        Estimate(label=gene, value=change, group="up in cases" if change > 0 else "down in cases")
        for gene, change in zip(top["gene"], top["log2_fold_change"], strict=True)
    ]
    return [
        volcano,
        Bars(title=f"The top {len(top)} of the signature", x_label="log2 fold change", bars=bars),
    ]


def _cloud(label: str, points: np.ndarray) -> Series:
    """One point for each cell of a grid, made coarser until few are left. Outliers keep their own cells."""
    kept, cells = points, 256.0
    span = np.maximum(np.ptp(points, axis=0), 1e-9)
    while len(kept) > MAX_POINTS:
        cell = ((points - points.min(axis=0)) / span * cells).astype(int)
        kept = points[np.unique(cell[:, 0] * 1000 + cell[:, 1], return_index=True)[1]]
        cells *= 0.85
    return Series(label=label, x=kept[:, 0].round(3).tolist(), y=kept[:, 1].round(3).tolist())
