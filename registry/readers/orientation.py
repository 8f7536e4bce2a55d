"""Whether a plain table has its samples in rows or in columns."""

import re
from collections.abc import Collection, Sequence

from cohort_audit.registry.readers.columns import letters
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.lineages import looks_like_feature

SAMPLE_HEADINGS = frozenset({
    "sample", "samples", "sampleid", "samplename", "run", "runid", "runaccession", "seqn", "subject",
    "subjectid", "patient", "patientid", "participant", "participantid", "biosample", "geoaccession",
})  # fmt: skip
FEATURE_HEADINGS = frozenset({
    "otu", "otuid", "asv", "asvid", "feature", "featureid", "taxon", "taxa", "taxonomy", "cladename", "clade",
    "phylum", "family", "genus", "species", "lineage", "gene", "genes", "geneid", "genename", "genenames",
    "genesymbol", "symbol", "probe", "probeid", "idref", "pathway", "genefamily", "metabolite", "compound",
    "protein",
})  # fmt: skip

_ACCESSION = re.compile(r"([SED]R[RSX]|SAM[NED]A?|GSM)\d{4,}")
_LABELS_JUDGED = 500


def _loosely(label: str) -> str:
    """What is left of an id after R or Excel has rewritten it."""
    return re.sub(r"^x(?=\d)", "", letters(label)).lstrip("0")


def _feature_likeness(labels: Sequence[str]) -> float:
    judged = labels[:_LABELS_JUDGED]
    accessions = sum(_ACCESSION.search(label) is not None for label in judged)
    return (sum(map(looks_like_feature, judged)) - accessions) / max(1, len(judged))


def samples_are_rows(
    file: File,
    corner: str,
    rows: Sequence[str],
    columns: Sequence[str],
    sample_ids: Collection[str],
    genes: bool,
) -> bool:
    """The ids tell, where they are on one side only. Then come the names, the corner cell and the shape."""
    known = set(sample_ids)
    loose = {_loosely(sample) for sample in known} - {""}
    in_rows, in_columns = (
        len({label for label in labels if label in known or _loosely(label) in loose}) if known else 0
        for labels in (rows, columns)
    )
    likeness = _feature_likeness(columns) - _feature_likeness(rows)
    if bool(in_rows) != bool(in_columns):
        # Serial numbers match by accident, which matters when the true ids do not match at all.
        side = rows if in_rows else columns
        if 2 * (in_rows + in_columns) > len(side) or not all(label.isdigit() for label in side):
            return bool(in_rows)
    if abs(likeness) >= 0.2:
        return likeness > 0
    if letters(corner) in SAMPLE_HEADINGS | FEATURE_HEADINGS and not (in_rows and in_columns):
        return letters(corner) in SAMPLE_HEADINGS
    row_share, column_share = in_rows / len(rows), in_columns / len(columns)
    if max(row_share, column_share) >= 2 * min(row_share, column_share) and (in_rows or in_columns):
        return row_share > column_share
    if letters(corner) in SAMPLE_HEADINGS | FEATURE_HEADINGS:
        return letters(corner) in SAMPLE_HEADINGS
    if (row_share == 1) != (column_share == 1):
        return row_share == 1
    if genes and max(len(rows), len(columns)) > max(2000, 5 * min(len(rows), len(columns))):
        return len(columns) > len(rows)
    sides = "both sides" if in_rows else "neither side"
    raise file.error(
        "header",
        f'cannot tell whether the samples are the rows ("{rows[0][:40]}", …) or the columns '
        f'("{columns[0][:40]}", …), since the metadata\'s ids are on {sides}. '
        'Head the first column "sample" if it lists samples, or "feature" if it lists what was measured.',
    )
