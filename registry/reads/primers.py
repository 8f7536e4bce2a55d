"""Cutting primers off reads, with cutadapt's matcher."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dnaio import SequenceRecord

from cohort_audit.registry.reads.options import Options

if TYPE_CHECKING:
    from cutadapt.adapters import BackAdapter, FrontAdapter

LONGEST_LEADER = 40
"""Barcodes, pads and spacers before a primer, in bases."""
ERROR_RATE = 0.15
SHORTEST_READ_THROUGH = 8

_COMPLEMENT = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


@dataclass(frozen=True)
class Primers:
    """Both primers are sought in both mates, since some libraries are sequenced in either direction."""

    starts: tuple["FrontAdapter", ...]
    ends: tuple["BackAdapter", ...]
    """Reverse complements, which a read reaches when it is longer than the amplicon."""

    def trim(self, read: SequenceRecord) -> tuple[SequenceRecord, bool]:
        """The read, and whether it began with a primer. One that did not is kept."""
        match = None
        for start in self.starts:
            if match := start.match_to(read.sequence[: LONGEST_LEADER + len(start.sequence)]):
                read = read[match.rstop :]
                break
        for end in self.ends:
            if read_through := end.match_to(read.sequence):
                read = read[: read_through.rstart]
        return read, match is not None


def primers_of(options: Options) -> Primers | None:
    given = [primer for primer in (options.forward_primer, options.reverse_primer) if primer]
    if not given:
        return None
    from cutadapt.adapters import BackAdapter, FrontAdapter

    return Primers(
        tuple(FrontAdapter(primer, ERROR_RATE, min_overlap=len(primer) - 2) for primer in given),
        tuple(
            BackAdapter(primer.translate(_COMPLEMENT)[::-1], ERROR_RATE, min_overlap=SHORTEST_READ_THROUGH)
            for primer in given
        ),
    )
