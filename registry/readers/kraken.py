"""The reports of Kraken, Bracken, KrakenUniq and `combine_kreports`: a tree, shown by indenting the names."""

import re
from collections import defaultdict

import numpy as np
from scipy import sparse

from cohort_audit.contracts.features.profiles import REST
from cohort_audit.contracts.taxonomy.hosts import is_host
from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Format, Request
from cohort_audit.registry.readers.lineages import PREFIXES

# Percent, reads in the clade, more numbers, then the rank (before or after the taxid) and the name.
_LINE = re.compile(
    r" *[\d.e-]+(\t\d{1,15})(\t[\d.e+-]+|\tNA)+\t(?P<rank>[A-Z-]\d*(?=\t *\d+\t)|[a-z ]+)(\t *\d+)?"
    r"\t(?P<indent> *)(?P<name>\S[^\t]*)"
)
_HEADER = re.compile(r"^(#perc\ttot_all|%\treads\ttaxReads)\t.*", re.M)


def _recognises(file: File) -> bool:
    if _HEADER.search(file.opening):
        return True
    first = _LINE.match(file.opening)
    return first is not None and not first["rank"].islower() and first[0].count("\t") in (5, 7)


def _profiles(file: File, request: Request) -> Deposit:
    wanted = PREFIXES.get(request.rank, "s")
    samples = {1: ""}
    ancestors: list[tuple[int, str]] = []
    reads: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(samples)))
    roots, width = [], None
    for number, line in file.lines():
        cells = line.rstrip().split("\t")
        if _HEADER.match(line):
            own = {at: name.removesuffix("_all") for at, name in enumerate(cells) if name.endswith("_all")}
            samples = {at: name for at, name in own.items() if at > 1} or samples
            width = len(cells)
            continue
        if not line.strip() or line.startswith("#"):
            continue
        width = width or len(cells)
        found = _LINE.fullmatch(line.rstrip())
        if not found or len(cells) != width or not all(cells[at].isdigit() for at in samples):
            raise file.error(f"line {number}", "not a line of a Kraken report; is the file cut short?")
        clade_reads = [float(cells[at]) for at in samples]
        while ancestors and ancestors[-1][0] >= len(found["indent"]):
            ancestors.pop()
        if not ancestors:
            roots.append(clade_reads)
        rank, name = PREFIXES.get(found["rank"], found["rank"].lower()), found["name"]
        # A database made from GTDB has the ranks in its names, and may give Kraken none or the wrong ones.
        if name[1:3] == "__":
            rank, name = name[0], name[3:]
        elif not any(taxon for _, taxon in ancestors) and is_host(name) and rank not in PREFIXES.values():
            # NCBI's branch for vectors and constructs has no rank, and only it tells what they are.
            rank = "d"
        ancestors.append((len(found["indent"]), f"{rank}__{name}" if rank in PREFIXES.values() else ""))
        *above, clade = (taxon for _, taxon in ancestors)
        if clade and not any(taxon.startswith(f"{wanted}__") for taxon in above):
            # A clade above the rank keeps the reads that none of its members has.
            reads[";".join(filter(None, above))] -= clade_reads
            reads[";".join(filter(None, [*above, clade]))] += clade_reads
    ids = {lineage: lineage for lineage in reads if f";{wanted}__" in f";{lineage}"}
    if request.rank in PREFIXES:
        ids |= {
            name: name + REST for name, own in reads.items() if name and name not in ids and own.max() > 0
        }
    lineages = list(ids)
    values = sparse.csr_array(np.reshape([reads[name] for name in lineages], (-1, len(samples))).T.clip(0))
    totals = np.reshape(roots, (-1, len(samples))).sum(axis=0)
    places = [f"column {at + 1}" if name else WHOLE_FILE for at, name in samples.items()]
    return Deposit(
        [*samples.values()], [*ids.values()], values, places, lineages, value_unit="counts", totals=totals
    )


FORMAT = Format("Kraken report", _recognises, profiles=_profiles)
