"""The reference: each record's genus, and an index that VSEARCH builds once."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import dnaio

from cohort_audit.contracts.errors import InputError
from cohort_audit.registry.readers.files import unwrapped
from cohort_audit.registry.reads import vsearch
from cohort_audit.registry.sources import SourceFile, cache_folder

HOMD = "https://www.homd.org/ftp/16S_rRNA_refseq/HOMD_16S_rRNA_RefSeq/V16.03/HOMD_16S_rRNA_RefSeq_V16.03"
HOMD_FASTA, HOMD_TAXONOMY = f"{HOMD}.fasta", f"{HOMD}.qiime.taxonomy"

_GENUS = re.compile(r"(?:^|;)\s*(?:g|D_5)__([^;]*)")
_NO_NAME = {"uncultured", "unclassified", "unidentified", "unknown", "incertae_sedis", "incertae sedis", "na"}


@dataclass(frozen=True)
class Reference:
    index: Path
    """A UDB file whose records are labelled 0, 1, 2…"""
    genera: list[str]
    """By label; "" where the taxonomy names none."""


def load_reference(
    fasta: SourceFile, taxonomy: SourceFile, *, keep_order: bool, vsearch_version: str
) -> Reference:
    """VSEARCH breaks ties by position, so records are sorted unless the file's own order is to be kept."""
    genus_of = read_taxonomy(taxonomy)
    records = _read_fasta(fasta)
    if missing := [name for _, name in records if name not in genus_of]:
        raise InputError(
            f"{taxonomy.name} has no line for {len(missing):,} of the {len(records):,} records in "
            f"{fasta.name}, such as {missing[0][:80]!r}. Use the two files of one release."
        )
    if not keep_order:
        records.sort()
    order = "given" if keep_order else "sorted"
    index = cache_folder("references").resolve() / f"{fasta.sha256}-{order}-{vsearch_version}.udb"
    if not _usable(index):
        _build_index([sequence for sequence, _ in records], index, fasta.name)
    return Reference(index, [genus_of[name] for _, name in records])


def read_taxonomy(taxonomy: SourceFile) -> dict[str, str]:
    """Record id to genus, from lines of id, tab, lineage."""
    genus_of: dict[str, str] = {}
    with unwrapped(taxonomy) as file:
        for number, line in file.lines():
            name, lineage, *_ = [cell.strip().strip('"') for cell in f"{line}\t".split("\t")]
            if name and genus_of.setdefault(name, genus := _genus(lineage)) != genus:
                raise file.error(f"line {number}", f"{name[:80]!r} has a second genus. Keep one.")
    if not any(genus_of.values()):
        raise InputError(
            f"{taxonomy.name}: no line names a genus. Each line needs a record's id, a tab and a lineage "
            "such as `k__Bacteria;…;g__Rothia;s__aeria`."
        )
    return genus_of


def _genus(lineage: str) -> str:
    ranks = lineage.rstrip(";").split(";")
    if match := _GENUS.search(lineage):
        genus = match[1].strip()
    else:
        genus = ranks[5].strip() if len(ranks) in (6, 7) and "__" not in lineage else ""
    return "" if genus.lower() in _NO_NAME else genus


def _read_fasta(fasta: SourceFile) -> list[tuple[str, str]]:
    """(sequence, id) for each record. The id is the header up to its first space."""
    try:
        with unwrapped(fasta) as file, file.path.open("rb") as handle, dnaio.FastaReader(handle) as reader:
            records = [(record.sequence.upper(), record.id) for record in reader]
    except (dnaio.FileFormatError, ValueError) as error:
        raise InputError(f"{fasta.name}: not a FASTA file. --reference takes the sequences.") from error
    if not records:
        raise InputError(f"{fasta.name}: holds no sequences. Fetch it again.")
    return records


def _usable(index: Path) -> bool:
    """The size is noted once the index is whole, so one that a crash or a full disk cut short is rebuilt."""
    noted = index.with_suffix(".size")
    return index.is_file() and noted.is_file() and noted.read_bytes() == b"%d" % index.stat().st_size


def _build_index(sequences: list[str], index: Path, name: str) -> None:
    with tempfile.TemporaryDirectory(dir=index.parent, prefix="partial-") as scratch:
        folder = Path(scratch)
        with (folder / "reference.fasta").open("w") as handle:
            handle.writelines(f">{label}\n{sequence}\n" for label, sequence in enumerate(sequences))
        try:
            vsearch.run(folder, makeudb_usearch="reference.fasta", output="reference.udb", quiet=True)
        except InputError as error:
            raise InputError(f"{name}: {error}. The reference must be unaligned nucleotides.") from error
        (folder / "reference.udb").replace(index)
    index.with_suffix(".size").write_bytes(b"%d" % index.stat().st_size)
