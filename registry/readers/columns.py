"""Finding a column by the name that the user or a tool gave it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from cohort_audit.contracts.errors import InputError

SAMPLE_HEADINGS = frozenset({
    "sample", "samples", "sampleid", "samplename", "run", "runid", "runaccession", "seqn", "subject",
    "subjectid", "patient", "patientid", "participant", "participantid", "biosample", "geoaccession",
})  # fmt: skip
FEATURE_HEADINGS = frozenset({
    "otu", "otuid", "asv", "asvid", "feature", "featureid", "taxon", "taxa", "taxonomy", "cladename", "clade",
    "phylum", "family", "genus", "species", "lineage", "gene", "genes", "geneid", "genename", "genenames",
    "genesymbol", "symbol", "probe", "probeid", "idref", "pathway", "genefamily", "metabolite", "compound",
    "protein", "target", "targetname", "detector", "detectorname",
})  # fmt: skip
# What a column of values may be called. Counts come first, since they also tell the depth.
READS = (
    *("unstranded", "expectedcount", "numreads", "estcounts", "estimatedcounts", "newestreads", "count"),
    *("counts", "reads", "readcount"),
)
MEASURES = (
    *(*READS, "relativeabundance", "abundance", "relabundance", "relabund", "percent", "percentage"),
    *("proportion", "tpm", "taxonomicabundance"),
)


def folded(name: str) -> str:
    """A name without regard to case, width or spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def letters(name: str) -> str:
    """A name without regard to case or punctuation, for recognising the headers that tools write."""
    return re.sub(r"[\W_]", "", name.casefold())


def could_head_ids(name: str) -> bool:
    """Acids, lipids and steroids end as `PatientID` does."""
    ends_in_id = re.search(r"(?<!ac)(?<!lip)(?<!o)id\W*$", name, re.IGNORECASE) is not None
    return ends_in_id or letters(name) in SAMPLE_HEADINGS or letters(name).startswith("sample")


def shape(name: str) -> str:
    """What serial ids such as `S1` and `S12` have in common."""
    return re.sub(r"\d+", "0", name)


def are_serial(names: Sequence[str]) -> bool:
    """Most of the names differ only in their numbers."""
    shapes = Counter(map(shape, set(names)))
    return 2 * sum(count for _, count in shapes.most_common(4) if count > 2) > len(names)


def counts_rows(cells: Sequence[str]) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in (0, 1))


def find_column(columns: Sequence[str], name: str, file: str) -> int | None:
    """The exact spelling wins. A repeated name is an error only here, where the column is used."""
    exact = [position for position, column in enumerate(columns) if column == name.strip()]
    found = exact or [position for position, column in enumerate(columns) if folded(column) == folded(name)]
    if len(found) > 1:
        places = " and ".join(f'column {position + 1} ("{columns[position]}")' for position in found)
        remedy = "Rename all but one of them" if exact else "Spell the name exactly as the file does"
        raise InputError(f'{file}: "{name}" could be {places}. {remedy}.')
    return found[0] if found else None


def first_named(columns: Sequence[str], words: Sequence[str]) -> int | None:
    """The column that bears the earliest of `words`, which are written as `letters` gives them."""
    names = [letters(column) for column in columns]
    return next((names.index(word) for word in words if word in names), None)


def numbered(names: Sequence[str]) -> list[str]:
    """A name that stands again becomes `name (2)`."""
    times, distinct = Counter[str](), []
    for name in names:
        times[name] += 1
        distinct.append(name if times[name] == 1 else f"{name} ({times[name]})")
    return distinct
