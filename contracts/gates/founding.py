"""The founding contracts, stated again from raw cells and the project files.

Nothing here calls the rules or their map reader, on purpose: a fault in those must not pass both.
Each contract is a frame whose `found` must equal its `required`, which pandera and Great Expectations check.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

import pandas as pd

from cohort_audit.contracts import reference
from cohort_audit.contracts.cells.specimens import specimens_named
from cohort_audit.contracts.declarations.decisions import Decision
from cohort_audit.contracts.declarations.project import ProjectFile
from cohort_audit.contracts.declarations.study import Source, StudyFile


class Contract(NamedTuple):
    name: str
    summary: str


SITE = Contract("Required site", "No raw specimen cell of a validated sample names another site.")
LABELS = Contract("Raw cell to label", "Each label is what the declared map makes of the raw cell.")
CODEBOOK = Contract("Codebook", "A DIQ010 code of 1 is a case, 2 a control, and no other is validated.")
EXCLUSIONS = Contract("Decided exclusions", "No sample that a decision excludes is validated.")
INDEPENDENCE = Contract(
    "Independent fits", "No external fit learns from its scored study or one linked to it."
)
CONTRACTS = (SITE, LABELS, CODEBOOK, EXCLUSIONS, INDEPENDENCE)

_DECIDED = "decisions"
_BOUND = re.compile(r"([<>]=?)\s*([-+]?[\d.]+)")
_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None


def _matches(key: str, cell: str) -> bool:
    if (
        key.startswith(("<", ">"))
        and (bounds := _BOUND.findall(key))
        and (number := _number(cell)) is not None
    ):
        return all(_COMPARE[sign](number, float(limit)) for sign, limit in bounds)
    return fnmatchcase(cell, key.replace("[", "[[]"))


def _readings(source: Source, raw: str) -> set[str]:
    """What the source could make of a cell: everything, where a number's spelling leaves it in doubt."""
    cell = raw
    if source.extract and raw:
        match = re.search(source.extract, raw, re.IGNORECASE)
        cell = ("".join(match.groups("")) if match.re.groups else match[0]) if match else ""
    if source.map is None:
        return {cell.strip()}
    cell, entries = (
        cell.strip().casefold(),
        [(k.strip().casefold(), v.strip()) for k, v in source.map.items()],
    )
    if exact := {value for key, value in entries if key == cell}:
        return exact
    number = _number(cell)
    numeric_keys = any(_number(key) is not None or _BOUND.match(key) for key, _ in entries)
    if number is None and numeric_keys and re.match(r"[-+<>.]?\s*\d", cell):
        return {value for _, value in entries}
    return {
        value
        for key, value in entries
        if _matches(key, cell) or (number is not None and _number(key) == number)
    }


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _reader(studies: Mapping[str, StudyFile], field: str) -> Callable[[str, str, str], frozenset[str]]:
    @cache
    def sources(study: str, column: str) -> list[Source]:
        declared = getattr(studies[study].fields, field)
        return [s for s in declared if _letters("".join(s.column_names)) == _letters(column)] or declared

    @cache
    def read(study: str, column: str, raw: str) -> frozenset[str]:
        if column == _DECIDED:
            return frozenset({raw})
        return frozenset(text for source in sources(study, column) for text in _readings(source, raw))

    return read


def _cells(evidence: pd.DataFrame) -> Iterable[tuple[str, str, str]]:
    return zip(*(evidence[name].tolist() for name in ("study", "source_column", "raw_value")), strict=True)


def site_rows(evidence: pd.DataFrame, studies: Mapping[str, StudyFile], site: str) -> pd.DataFrame:
    """`evidence` has the validated samples' specimen cells."""
    read = _reader(studies, "specimen")

    @cache
    def found(cell: tuple[str, str, str]) -> str:
        others = [{specimen.site for specimen in specimens_named(text)} - {site} for text in read(*cell)]
        return min(others[0]) if others and all(others) else site

    return evidence[["study", "sample"]].assign(
        found=[found(cell) for cell in _cells(evidence)], required=site
    )


def label_rows(evidence: pd.DataFrame, studies: Mapping[str, StudyFile]) -> pd.DataFrame:
    """`evidence` has the validated samples' label cells, and the `label` that each was given."""
    read = _reader(studies, "label")
    required = []
    for cell, label in zip(_cells(evidence), evidence["label"].tolist(), strict=True):
        allowed = {text.lower() for text in read(*cell)}
        required.append(label if label.lower() in allowed else " or ".join(sorted(allowed)) or "unmapped")
    return evidence[["study", "sample"]].assign(found=evidence["label"], required=required)


def _decisions(project: ProjectFile, study: StudyFile) -> list[Decision]:
    return [*study.decisions, *(decision for decision in project.decisions if study.id in decision.studies)]


def codebook_rows(
    evidence: pd.DataFrame, project: ProjectFile, studies: Mapping[str, StudyFile]
) -> pd.DataFrame:
    books = reference.table("codebooks")
    meant = {
        (name, written): label
        for name, book in books.items()
        for label in ("case", "control")
        for code in book[label]
        for written in (float(code), book["codes"][code])
    }
    overruled = [
        study.id
        for study in studies.values()
        if any((d.rule, d.action) == ("label.codebook", "keep") for d in _decisions(project, study))
    ]
    coded = evidence[evidence["source_column"].str.upper().isin(books) & ~evidence["study"].isin(overruled)]
    required = [
        meant.get((column.upper(), _number(raw.replace(",", ".")) or raw.casefold()), "excluded")
        for _, column, raw in _cells(coded)
    ]
    rows = coded[["study", "sample"]].assign(found=coded["label"], required=required)
    # A contrast is bound where it holds both answers.
    sides = [rows.assign(found=rows["found"].map(one.side)).dropna() for one in project.contrasts]
    bound = [own for own in sides if {"case", "control"} <= set(own["required"])]
    return pd.concat([rows.iloc[:0], *bound]) if project.contrasts else rows


def exclusion_rows(
    samples: pd.DataFrame, project: ProjectFile, studies: Mapping[str, StudyFile]
) -> pd.DataFrame:
    """The samples that `exclude` decisions name. `*` alone means whatever a rule flags, and is left out."""
    named = [samples.iloc[:0]]
    for study in studies.values():
        for decision in _decisions(project, study):
            if decision.action == "exclude":
                own = samples[samples["study"] == study.id]
                named.append(own[_named_by(decision, own["sample"].tolist())])
    rows = pd.concat(named, ignore_index=True)
    return rows[["study", "sample"]].assign(found=rows["status"], required="excluded")


def _named_by(decision: Decision, samples: Sequence[str]) -> list[bool]:
    ids, known = set(decision.samples), set(samples)
    only_flagged = decision.samples == ["*"] or decision.rule == "identity.no_metadata"
    globs = [] if only_flagged else [e.replace("[", "[[]") for e in ids - known if "*" in e or "?" in e]
    return [sample in ids or any(fnmatchcase(sample, glob) for glob in globs) for sample in samples]


def independence_rows(taught: pd.DataFrame, linked: pd.DataFrame) -> pd.DataFrame:
    """`taught` pairs each externally scored `study` with each `teacher`; `linked` has the barred pairs."""
    barred = set(zip(linked["study"], linked["other"], strict=True))
    pairs = zip(taught["study"], taught["teacher"], strict=True)
    found = [f"taught by {b}" if a == b or (a, b) in barred else "independent" for a, b in pairs]
    return pd.DataFrame({"study": taught["study"], "sample": None, "found": found, "required": "independent"})
