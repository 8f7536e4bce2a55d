"""Every rule, in the order in which it runs. To add one, write it and name it in `STAGES`."""

from collections.abc import Callable
from typing import NamedTuple

from cohort_audit.contracts import infer
from cohort_audit.contracts.findings import Rule
from cohort_audit.contracts.people.search import with_people
from cohort_audit.contracts.rules import (
    confounding,
    contaminants,
    counts,
    duplicates,
    features,
    identity,
    independence,
    label,
    leak,
    metadata,
    outcome,
    profile,
    results,
    reversal,
    specimen,
)
from cohort_audit.contracts.state import ProjectState


class Stage(NamedTuple):
    """Its rules see the same samples. What a stage excludes raises nothing later."""

    rules: tuple[Rule, ...]
    infer: Callable[[ProjectState], ProjectState] | None = None
    """What has to be worked out before them."""
    sets: str = ""
    """The field that `set` decisions give a value to here."""
    drops: bool = True
    """False where decisions can no longer exclude a sample."""
    by_contrast: bool = False
    """Its rules need two classes, so they are asked of each contrast."""


METADATA_STAGES = (
    Stage((identity.duplicate_key, identity.no_metadata, identity.not_selected, identity.no_profile)),
    Stage((specimen.site, specimen.conflict, specimen.unknown), sets="specimen"),
    Stage(
        (label.excluded, label.unmapped, label.conflict, label.codebook, metadata.implausible),
        infer.with_declared_ties,
        sets="label",
    ),
    Stage((identity.unresolved,)),
)
PEOPLE_STAGES = (
    Stage((duplicates.duplicate, duplicates.label_conflict), with_people),
    Stage((independence.linked, independence.leak, independence.participants)),
    Stage((identity.clusters, identity.repeats), drops=False),
)
STAGES = (
    *METADATA_STAGES,
    Stage((profile.values, profile.reads_lost, profile.depth)),
    Stage((profile.site, profile.sex)),
    *PEOPLE_STAGES,
    Stage((counts.expected, counts.published, label.definition, *features.SCREENS), drops=False),
    Stage(
        (
            confounding.batch,
            confounding.confounded,
            leak.leak,
            contaminants.contaminants,
            reversal.reversed_labels,
        ),
        infer.with_leans,
        drops=False,
        by_contrast=True,
    ),
    Stage((outcome.decisions_stale,), drops=False),
)
_AFTER_THE_STAGES = (
    *results.RULES,
    outcome.claims_mismatch,
    outcome.protocol_frozen,
    outcome.expectations_failed,
)
KEEP_THE_FIGURES = frozenset(rule.id for rule in (*results.RULES, outcome.claims_mismatch))
"""These judge what was made of the data. They fail a run, but leave `validated.*` open."""
_FAMILIES = ("identity", "specimen", "label", "metadata", "profile", "reads", "counts", "independence")


def _family(rule: Rule) -> int:
    family = rule.id.partition(".")[0]
    return _FAMILIES.index(family) if family in _FAMILIES else len(_FAMILIES)


RULES = {
    rule.id: rule
    for rule in sorted((*(rule for stage in STAGES for rule in stage.rules), *_AFTER_THE_STAGES), key=_family)
}
