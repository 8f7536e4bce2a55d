"""A user's ruling on a finding, as written in `[[decisions]]`."""

import json
import re
from collections.abc import Container, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import model_validator

from cohort_audit.contracts.declarations.base import AsRead, Declared, Text

# A duplicate profile surfaces under any of these, so a `keep` under any of them overrules it.
DUPLICATE_RULES = ("profile.duplicate", "label.conflict", "independence.linked")
STUDY_RULES = ("label.codebook", "label.batch", "profile.leak", "profile.misaligned")
"""A `keep` under these names no sample, and holds for its whole study."""
UNSTATED_REASON = "REPLACE WITH YOUR REASON"
_WILDCARD = re.compile(r"[*?]")


class Decision(Declared):
    rule: Text
    action: Literal["exclude", "keep", "set"]
    reason: Text
    samples: list[Annotated[Text, AsRead]] = []
    """Ids or globs; `"*"` alone is every sample that the rule flags. `keep` takes ids only."""
    studies: list[Text] = []
    """In audit.toml: the studies whose link by publication is lifted."""
    value: Text | None = None
    """For `set`: the specimen or the label."""

    @model_validator(mode="after")
    def _is_allowed(self) -> Self:
        if self.reason == UNSTATED_REASON:
            raise ValueError("`reason` still holds the placeholder; say why, as the report prints it")
        if (self.action == "set") != (self.value is not None):
            raise ValueError('`value` goes with action = "set", and only with it')
        if self.action == "keep":
            self._check_keep()
        elif not self.samples:
            raise ValueError(f'action = "{self.action}" needs `samples`')
        if self.action == "set" and self.field not in ("specimen", "label"):
            raise ValueError('"set" settles only a specimen.* or label.* rule, or profile.site')
        return self

    def _check_keep(self) -> None:
        if self.ids != self.samples:
            raise ValueError('"keep" takes ids, not globs, so that it never covers a later sample')
        overrules_screen = self.samples and self.rule in ("profile.site", *DUPLICATE_RULES)
        overrules_study = self.rule in STUDY_RULES and not self.samples
        lifts_link = self.rule == "independence.linked" and len(set(self.studies)) > 1
        if not (overrules_screen or overrules_study or lifts_link):
            raise ValueError(
                f'"keep" cannot waive {self.rule} in this form. It overrules profile.site or '
                f"profile.duplicate (with `samples`), {', '.join(STUDY_RULES)} (without), "
                "or a link by publication "
                '(independence.linked, with `studies`). Mend the source, or use action = "exclude"'
            )

    @property
    def field(self) -> str:
        """The field that a `set` gives a value to."""
        return "specimen" if self.rule == "profile.site" else self.rule.partition(".")[0]

    @property
    def ids(self) -> list[str]:
        """The entries of `samples` that are not globs."""
        return [entry for entry in self.samples if not _WILDCARD.search(entry)]

    def matching(self, samples: Iterable[str], known: Container[str]) -> set[str]:
        """An entry that is a known id, such as `S12*` with its footnote mark, is no glob."""
        ids = set(self.samples)
        globs = [e.replace("[", "[[]") for e in self.samples if _WILDCARD.search(e) and e not in known]
        return {s for s in samples if s in ids or any(fnmatchcase(s, glob) for glob in globs)}


def toml_text(text: str) -> str:
    """Any text as a TOML basic string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def decision_block(
    rule: str, action: str, *, samples: Sequence[str] = (), studies: Sequence[str] = ()
) -> str:
    """A `[[decisions]]` block that lacks only its reason."""
    lines = ["[[decisions]]", f"rule = {toml_text(rule)}"]
    for key, entries in (("samples", samples), ("studies", studies)):
        quoted = [toml_text(entry) for entry in entries]
        rows = [", ".join(quoted[start : start + 6]) for start in range(0, len(quoted), 6)]
        if len(rows) == 1:
            lines.append(f"{key} = [{rows[0]}]")
        elif rows:
            lines += [f"{key} = [", *(f"  {row}," for row in rows), "]"]
    return "\n".join([*lines, f"action = {toml_text(action)}", f"reason = {toml_text(UNSTATED_REASON)}"])
