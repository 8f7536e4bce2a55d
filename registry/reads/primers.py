"""Cutting primers off reads, with cutadapt's matcher."""

from collections.abc import Callable

from dnaio import SequenceRecord

from cohort_audit.registry.reads.options import Options

LONGEST_LEADER = 40
"""Barcodes, pads and spacers before a primer, in bases."""
ERROR_RATE = 0.15
SHORTEST_READ_THROUGH = 8

_COMPLEMENT = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


def trimmer(options: Options) -> Callable[[SequenceRecord], tuple[SequenceRecord, bool]] | None:
    """Both primers are sought in both mates, since some libraries are sequenced in either direction."""
    given = [primer for primer in (options.forward_primer, options.reverse_primer) if primer]
    if not given:
        return None
    from cutadapt.adapters import BackAdapter, FrontAdapter

    starts = [FrontAdapter(primer, ERROR_RATE, min_overlap=len(primer) - 2) for primer in given]
    # A read reaches the reverse complements when it is longer than the amplicon.
    complements = (primer.translate(_COMPLEMENT)[::-1] for primer in given)
    ends = [BackAdapter(primer, ERROR_RATE, min_overlap=SHORTEST_READ_THROUGH) for primer in complements]

    def trim(read: SequenceRecord) -> tuple[SequenceRecord, bool]:
        """The read, and whether it began with a primer. One that did not is kept."""
        for start in starts:
            if match := start.match_to(read.sequence[: LONGEST_LEADER + len(start.sequence)]):
                read = read[match.rstop :]
                break
        for end in ends:
            if read_through := end.match_to(read.sequence):
                read = read[: read_through.rstart]
        return read, match is not None

    return trim
