"""Kraken's report on one sample, which Bracken also writes: a tree, shown by indenting the names."""

import re

import numpy as np
from scipy import sparse

from cohort_audit.registry.readers.deposit import WHOLE_FILE, Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.grid import Format, Request
from cohort_audit.registry.readers.lineages import PREFIXES

# Percent, reads in the clade, reads at the taxon, perhaps two minimizer counts, rank code, taxid, name.
_LINE = re.compile(r" *[\d.]+\t(\d{1,15})\t\d+\t(?:\d+\t\d+\t)?([A-Z-]\d*)\t *\d+\t( *)(\S.*)")


def _recognises(file: File) -> bool:
    return _LINE.match(file.opening) is not None


def _profiles(file: File, request: Request) -> Deposit:
    wanted = PREFIXES.get(request.rank, "s")
    ancestors: list[tuple[int, str]] = []
    lineages, reads, total = [], [], 0
    for number, line in file.lines():
        if not line.strip():
            continue
        if not (found := _LINE.fullmatch(line.rstrip())):
            raise file.error(f"line {number}", "not a line of a Kraken report; is the file cut short?")
        clade_reads, code, indent, name = found.groups()
        while ancestors and ancestors[-1][0] >= len(indent):
            ancestors.pop()
        if not ancestors:
            total += int(clade_reads)
        # A database made from GTDB has the ranks in its names, and may give Kraken none or the wrong ones.
        rank, name = (name[0], name[3:]) if name[1:3] == "__" else (code.lower(), name)
        ancestors.append((len(indent), f"{rank}__{name}" if rank in PREFIXES.values() else ""))
        if rank == wanted and not any(taxon.startswith(f"{rank}__") for _, taxon in ancestors[:-1]):
            lineages.append(";".join(taxon for _, taxon in ancestors if taxon))
            reads.append(float(clade_reads))
    values = sparse.csr_array(np.array([reads]))
    return Deposit(
        [""], lineages, values, [WHOLE_FILE], lineages, value_unit="counts", totals=np.array([float(total)])
    )


FORMAT = Format("Kraken report", _recognises, profiles=_profiles)
