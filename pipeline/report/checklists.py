"""The items of STORMS, TRIPOD+AI and DOME that a run can answer.

Which item each answer serves is model-compiled. TRIPOD+AI items go by their numbers in the checklist of
11 January 2024; STORMS and DOME items go by topic.
"""

from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.report import digest, methods
from cohort_audit.pipeline.report.model import Results
from cohort_audit.pipeline.report.tables import Cell, ShownTable, table

# Topic: the STORMS item, the TRIPOD+AI item and the DOME item.
ITEMS = {
    "Data sources": ("Participants", "5a", "Data: provenance"),
    "Countries": ("Geographic location", "6a", ""),
    "Specimens": ("Specimen collection", "", ""),
    "Eligibility": ("Eligibility criteria", "6b", ""),
    "Outcome": ("", "8a", ""),
    "Flow of samples": ("Analytic sample size", "11, 20a", "Data: provenance"),
    "Preparation and checks": ("", "7", "Optimization: data encoding"),
    "Independence": ("", "12a", "Data: redundancy between splits"),
    "Model and validation": ("", "12c", "Optimization: algorithm"),
    "Performance": ("Other statistical analysis", "12e, 23a", "Evaluation"),
    "Comparison with baselines": ("", "12e", "Evaluation: comparison"),
    "Calibration": ("", "12e", "Evaluation"),
    "Subgroups": ("", "23a", ""),
    "Differences between studies": ("Generalizability", "12d, 23b", ""),
    "Training against evaluation data": ("", "16, 20c", "Data: splits"),
    "Markers": ("Differential abundance", "", ""),
    "Model updating": ("", "12f, 24", ""),
    "Protocol": ("", "18c", ""),
    "Data availability": ("", "18e", "Data: availability"),
}
ANSWERED_BY_ANALYSES = {
    "Model and validation": ("pooled", "within", "panel", "signature"),
    "Performance": ("pooled", "transfer", "within", "loso", "signature"),
    "Comparison with baselines": ("baselines",),
    "Calibration": ("calibration",),
    "Subgroups": ("subgroups",),
    "Differences between studies": ("loso",),
    "Training against evaluation data": ("shift",),
    "Markers": ("associations", "markers"),
    "Model updating": ("adaptation",),
}


def checklist(results: Results) -> ShownTable:
    answers = _answers(results)
    microbiome = "abundances" in KINDS[results.kind].traits
    rows: list[list[Cell | str]] = [
        [Cell(topic, style="strong"), answers[topic], storms if microbiome else "", tripod, dome]
        for topic, (storms, tripod, dome) in ITEMS.items()
        if answers[topic] and (tripod or dome or microbiome)
    ]
    return table(["Topic", "What this run says", "STORMS", "TRIPOD+AI", "DOME"], rows)


def _answers(results: Results) -> dict[str, str]:
    studies = results.studies
    countries = listed(sorted({study.country for study in studies if study.country}), 12)
    if countries and (unstated := sum(study.country is None for study in studies)):
        countries += f"; not stated for {count(unstated, 'study', 'studies')}"
    files = sum(file.files for file in results.inputs)
    fetched = sum(file.files for file in results.inputs if file.url)
    answers = {
        "Data sources": methods.sources(results),
        "Countries": countries,
        "Specimens": listed(sorted({specimen for study in studies for specimen in study.specimens}), 12),
        "Eligibility": methods.eligibility(results),
        "Outcome": methods.definitions(results),
        "Flow of samples": methods.attrition(results),
        "Preparation and checks": "See Studies and Rules.",
        "Independence": methods.independence(results),
        "Protocol": methods.protocol(results),
        "Data availability": f"{fetched:,} of {count(files, 'input file')} have a URL; "
        "see Inputs for their hashes.",
    }
    for topic, analyses in ANSWERED_BY_ANALYSES.items():
        titles = [
            f"“{section.title}”" for section in digest.completed(results) if section.analysis in analyses
        ]
        answers[topic] = f"See {listed(titles)}." if titles else ""
    return answers
