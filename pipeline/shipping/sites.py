"""The body sites that a model knows."""

from collections import Counter
from collections.abc import Sequence

from cohort_audit.contracts.site.judge import apparent_sites, screened_as
from cohort_audit.contracts.state import StudyState


def training_sites(studies: Sequence[tuple[StudyState, list[str]]]) -> list[str]:
    """Those that the samples are declared to come from or, where nothing is declared, a tenth look like."""
    declared: set[str] = set()
    apparent: Counter[str] = Counter()
    for study, samples in studies:
        sites = {sample: screened_as(study.specimen(sample)) for sample in samples}
        declared.update(filter(None, sites.values()))
        if undeclared := [sample for sample in samples if not sites[sample]]:
            apparent.update(apparent_sites(study.profiles(undeclared)).dropna())
    total = sum(len(samples) for _, samples in studies)
    return sorted(declared | {site for site, number in apparent.items() if number >= total / 10})
