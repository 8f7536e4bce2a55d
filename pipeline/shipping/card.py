"""The model's card: where it came from and what was shown of it, all in aggregate."""

from typing import Literal

from pydantic import JsonValue

from cohort_audit.contracts.wording import count, listed
from cohort_audit.pipeline.shipping.stored import Count, Number, Share, Stored

RESEARCH_ONLY = "For research only: a score is no diagnosis."


class Source(Stored):
    study: str
    country: str | None
    cases: Count
    controls: Count
    units: Count
    """Independent people, or groups of them."""
    with_accession: Count
    """Only these can be recognised in a scored table."""
    spoiled_by: list[str]
    files: dict[str, str]
    """The SHA-256 of the study file and of each data file; one digest for files of single samples."""


class CardVerdict(Stored):
    question: str
    cohort: str
    verdict: Literal["supported", "not shown", "opposite", "withheld"]
    text: str
    value: Number | None
    low: Number | None
    high: Number | None
    p_adjusted: Share | None
    reason: str
    quick: bool = False
    """It comes from a `--quick` run."""


class Protocol(Stored):
    id: str
    frozen: bool
    settings: dict[str, JsonValue]
    files: dict[str, str]
    versions: dict[str, str]


class Card(Stored):
    use: str
    project: str
    target: str
    simulated: bool
    model: str
    trained_on: list[Source]
    verdicts: list[CardVerdict]
    """Of the last run. Empty if there was none on these inputs."""
    sensitivity: Share
    specificity: Share
    """At the threshold, on the out-of-fold scores that chose it."""
    protocol: Protocol

    @property
    def description(self) -> str:
        cases, controls = sum(s.cases for s in self.trained_on), sum(s.controls for s in self.trained_on)
        studies = listed([source.study for source in self.trained_on])
        simulated = " SIMULATED DATA." if self.simulated else ""
        return (
            f"{self.project}: a model of {self.target}, trained on {count(cases, 'case')} and "
            f"{count(controls, 'control')} of {studies}.{simulated}"
        )

    @property
    def warnings(self) -> list[str]:
        """What stands against the model, to be said whenever it is made or used."""
        lines = []
        supported = {verdict.question for verdict in self.verdicts if verdict.verdict == "supported"}
        if not self.verdicts:
            lines.append(
                "This model has no verdicts, so nothing shows that its scores mean anything. For verdicts, "
                "use `cohort-audit run` on the project as it stands, then `train` again."
            )
        elif not supported:
            lines.append("This model's verdicts support nothing: its scores may be noise.")
        elif "transfer" not in supported:
            lines.append("No verdict supports this model's transfer to a new study.")
        if any(verdict.quick for verdict in self.verdicts):
            lines.append(
                "This model's verdicts come from a --quick run, with fewer repeats: do not quote them. Use "
                "`cohort-audit run` without --quick, then `train` again."
            )
        lines += [verdict.text for verdict in self.verdicts if verdict.verdict == "opposite"]
        lines += [
            f"The model learned from {source.study}, despite an open finding of {listed(source.spoiled_by)}."
            for source in self.trained_on
            if source.spoiled_by
        ]
        return lines
