"""`cohort-audit explain`: the trail behind a sample, a study, a rule or a metric, in plain words."""

from cohort_audit.contracts.errors import InputError
from cohort_audit.contracts.messages import suggestion
from cohort_audit.pipeline.explain import metric, rule, sample, study, verdict
from cohort_audit.pipeline.report import contrasts
from cohort_audit.pipeline.report.model import Results
from cohort_audit.registry.warehouse.reading import Reader

_NAMES = """
    SELECT study AS name FROM studies UNION SELECT rule FROM rule_results
    UNION SELECT concat_ws('/', analysis, cohort, metric) FROM metrics
    UNION (SELECT sample FROM samples ORDER BY levenshtein(sample, ?) LIMIT 3) ORDER BY 1"""


def explain(warehouse: Reader, name: str, contrast: str | None = None) -> list[list[str]]:
    """The lines of one account for each thing that goes by the name."""
    results = Results.model_validate_json(warehouse.run["results"])
    if contrast is not None:
        if contrast not in (names := [one.name for one in results.contrasts]):
            raise InputError(f'--contrast: there is no contrast "{contrast}". {suggestion(contrast, names)}')
        results = contrasts.only(results, contrast).model_copy(update={"studies": results.studies})
    kinds = (rule, verdict, study, metric, sample)
    accounts = [list(lines) for kind in kinds for lines in kind.accounts(warehouse, results, name)]
    if not accounts:
        known = [row["name"] for row in warehouse.rows(_NAMES, name)]
        unfitted = " This warehouse holds no model results." if "/" in name and not results.analyses else ""
        raise InputError(
            f'No sample, study, rule, verdict or metric is called "{name}".{unfitted} '
            f"{suggestion(name, known)}"
        )
    return accounts
