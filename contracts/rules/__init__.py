"""Every rule, in the order in which it runs. To add one, write it and name it in `STAGES`."""

from cohort_audit.contracts.findings import Rule
from cohort_audit.contracts.rules import (
    confounding,
    counts,
    duplicates,
    features,
    identity,
    independence,
    label,
    metadata,
    outcome,
    profile,
    results,
    specimen,
)

# The rules of one stage see the same samples; what a stage excludes raises nothing later.
METADATA_STAGES: tuple[tuple[Rule, ...], ...] = (
    (identity.duplicate_key, identity.no_metadata, identity.not_selected, identity.no_profile),
    (specimen.site, specimen.conflict, specimen.unknown),
    (label.excluded, label.unmapped, label.conflict, label.codebook, metadata.implausible),
    (identity.unresolved,),
)
STAGES = (
    *METADATA_STAGES,
    (profile.values, profile.reads_lost, profile.depth),
    profile.SCREENS,
    duplicates.SCREENS,
    (independence.linked, independence.leak, independence.participants),
    (identity.clusters,),
    (
        counts.expected,
        counts.published,
        identity.repeats,
        label.definition,
        confounding.batch,
        confounding.confounded,
    ),
    features.SCREENS,
    (outcome.decisions_stale,),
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
    for rule in sorted((*(rule for stage in STAGES for rule in stage), *_AFTER_THE_STAGES), key=_family)
}
