"""Effects in the field's units: fold change, prevalence and Hedges' g."""

import numpy as np

from cohort_audit.audits.evaluation.layout import Rows
from cohort_audit.audits.models.samples import Samples
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.validated import Validated


def log_levels(data: Validated, rows: Rows, names: tuple[str, ...]) -> np.ndarray:
    """An absent taxon has half its smallest share in these rows, as in MaAsLin 2 (Mallick et al., 2021)."""
    values = Samples(data, rows).values(names, logged=True).to_numpy(dtype=float)
    if not KINDS[data.kind].sparse:
        return values
    return np.log2(np.maximum(values, values.min(axis=0, where=values > 0, initial=1) / 2))


def doublings(data: Validated, study: str) -> float:
    """In one step of `log_levels`. NaN for measurements deposited as logarithms of an unknown base."""
    if KINDS[data.kind].traits:
        return 1.0
    return {"log": np.nan, "log10": np.log2(10)}.get(data.studies[study].value_unit, 1.0)
