"""`results.json`: everything a run reports. The other reports are drawn from it alone."""

from typing import Any, Literal

from cohort_audit.audits.results import Record, Section, Verdict
from cohort_audit.contracts.declarations import contrasts
from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.findings import Effect, Status


class InputFile(Record):
    name: str
    sha256: str
    url: str | None = None
    pinned: bool = True
    files: int = 1
    """Files of single samples share one entry, with one digest and no more of a URL than its host."""


class Exclusion(Record):
    rule: str
    samples: int
    by_decision: bool = False


class Study(Record):
    id: str
    role: Literal["source", "benchmark"]
    aliases: list[str] = []
    country: str | None = None
    condition: str | None = None
    publications: list[str] = []
    specimens: list[str] = []
    deposited: int
    """Always the sum of the exclusions, `blocked` and `validated`."""
    unselected: int = 0
    """Further rows of its files, which `select` passes over and no study takes."""
    definition: str = ""
    """The cells that give each label."""
    exclusions: list[Exclusion] = []
    blocked: int
    validated: int
    cases: int
    controls: int
    """Of the validated samples."""
    groups: dict[str, int] = {}
    """In their place, where the project has [[contrasts]]."""
    has_profiles: bool
    has_subjects: bool
    preparation: str | None = None
    """What was deposited and what was done to it, such as `counts; 2,230 features to 188 genera`."""
    inferred_scale: str | None = None
    """Of genes or measurements whose study file states no `scale`."""
    large_losses: list[str] = []
    """The steps of the preparation that dropped much of the table."""
    processing: str | None = None
    """How `cohort-audit reads` made the table, where it did."""
    standing: Literal["confirmatory", "exploratory"] | None = None
    looks: int | None = None
    """For a benchmark: the distinct protocols under which its labels have been used."""

    @property
    def excluded(self) -> int:
        return sum(exclusion.samples for exclusion in self.exclusions)

    @property
    def labelled(self) -> dict[str, int]:
        return self.groups or {"case": self.cases, "control": self.controls}


class StudyStatus(Record):
    study: str | None
    """None where the rule concerns the project as a whole."""
    status: Status
    missing: str = ""
    """What a rule that is not checkable lacks, or why one does not apply."""


class RuleResult(Record):
    id: str
    summary: str
    """When it fires."""
    effect: Effect
    status: Status
    """`fail` means that it fired, which breaks the contract only where a finding is an error."""
    studies: list[StudyStatus]


class ContractResult(Record):
    """A founding contract, as pandera and Great Expectations found it."""

    name: str
    summary: str
    status: Status


class Example(Record):
    sample: str | None
    message: str


class FindingGroup(Record):
    """The findings of one rule in one study."""

    rule: str
    severity: Literal["error", "warning"]
    study: str | None
    count: int
    examples: list[Example]
    """The first few; the `findings` view has all."""
    remedy: str
    decision: str = ""
    """A `[[decisions]]` block ready to paste."""
    decision_file: str = ""
    """The project file to paste it into."""
    spoils: bool = False
    """While it stands, its study supports no verdict."""
    leads: bool = False
    """A warning that the reports give first."""
    contrast: str | None = None
    asks: bool = False
    """`cohort-audit settle` has a question that would settle it."""


class Link(Record):
    study_a: str
    study_b: str
    kind: Literal["accession", "subject", "publication", "profile", "declared"]
    shared: int
    detail: str = ""
    lifted: bool = False


class Decision(Record):
    file: str
    study: str | None
    rule: str
    action: Literal["exclude", "keep", "set"]
    value: str | None = None
    targets: list[str]
    """The studies as written. Samples are listed only in the warehouse, since the reason may tell a label."""
    matched: int
    reason: str


class Coverage(Record):
    study: str
    vocabulary: int
    never_observed: int
    """Vocabulary features that no sample of the study has, as opposed to zeros in single samples."""
    zero_share: float | None = None
    """Among the features that the study does observe, the share of its cells that are zero."""
    reads_outside: float | None = None
    """The mean share of a sample's total that lies outside the vocabulary."""


class Contrast(contrasts.Contrast):
    case_samples: int
    control_samples: int
    sitting_out: list[str] = []
    """The studies that lack a side."""
    after_freeze: bool = False
    """It was added since, so it is exploratory."""


class Claim(Record):
    metric: str
    stated: str
    found: float | None
    status: Status
    note: str = ""


class Results(Record):
    format_version: Literal[1, 2, 3] = 3
    """Each format only adds fields, so an earlier one is read with their defaults."""
    run_id: str
    """Also in the warehouse, so that a pair from two different runs can be told."""
    created: str
    command: Literal["run", "check"]
    name: str
    target: str
    kind: Kind
    site: str | None
    simulated: bool = False
    quick: bool = False
    results_kept: bool = False
    """The analyses come from an earlier run on the same inputs."""
    frozen: bool = False
    passed: bool
    contrasts: list[Contrast] = []
    verdicts: list[Verdict] = []
    contracts: list[ContractResult] = []
    own_model: str | None = None
    """The classes of the estimator that was passed to `Project.run`."""
    script: str | None = None
    """The program and files of the command that stood in place of the model."""
    scores_read: list[str] = []
    """For each outside result, which column was taken for what."""
    people: int | None = None
    """Among the validated samples with a label and a profile. A sample that names nobody counts as one."""
    units: int | None = None
    """Among the same samples. Relatives and look-alikes count as one."""
    studies: list[Study]
    rules: list[RuleResult]
    findings: list[FindingGroup]
    links: list[Link] = []
    decisions: list[Decision] = []
    coverage: list[Coverage] = []
    claims: list[Claim] = []
    analyses: list[Section] = []
    settings: dict[str, Any]
    """The `eligibility`, `features`, `model` and `analyses` tables, defaults filled in."""
    inputs: list[InputFile]
    versions: dict[str, str]

    @property
    def broken_rules(self) -> list[str]:
        return list(dict.fromkeys(group.rule for group in self.findings if group.severity == "error"))
