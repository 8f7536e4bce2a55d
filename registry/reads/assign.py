"""Naming each sequence's genus from its hits in the reference."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cohort_audit.registry.reads import vsearch
from cohort_audit.registry.reads.options import Options
from cohort_audit.registry.reads.reference import Reference

UNCLASSIFIED = "Unclassified"
MOST_REMEMBERED = 2_000_000
"""Bounds memory. The sequences that recur in a study are met early."""
SEARCH_SIZE = 20_000
"""Bounds the file of hits, which has a line for each tie."""


def vote(genera: Iterable[str]) -> str:
    """The genus of equally good hits. Records that name none abstain.

    Records of other genera are strays if the leader has three or more, and they are one record or at
    most a tenth of the votes. Any other disagreement means that the read cannot tell the genera apart.
    """
    votes = Counter(genus for genus in genera if genus)
    if not votes:
        return UNCLASSIFIED
    ((leader, support),) = votes.most_common(1)
    dissent = votes.total() - support
    outvoted = support >= 3 and (dissent == 1 or 10 * dissent <= votes.total())
    return leader if not dissent or outvoted else UNCLASSIFIED


@dataclass(frozen=True)
class Assigner:
    """Searches each distinct sequence once, however many samples hold it."""

    reference: Reference
    options: Options
    folder: Path
    threads: int
    _known: dict[bytes, str | None] = field(default_factory=dict)

    def genera(self, sequences: Collection[bytes]) -> dict[bytes, str]:
        """The genus of each sequence that maps."""
        found, new = {}, []
        for sequence in sequences:
            genus = self._known.get(_digest(sequence), "")
            if genus:
                found[sequence] = genus
            elif genus is not None:
                new.append(sequence)
        for start in range(0, len(new), SEARCH_SIZE):
            found |= self._search(new[start : start + SEARCH_SIZE])
        for sequence in new[: MOST_REMEMBERED - len(self._known)]:
            self._known[_digest(sequence)] = found.get(sequence)
        return found

    def _search(self, sequences: list[bytes]) -> dict[bytes, str]:
        with (self.folder / "queries.fasta").open("wb") as handle:
            handle.writelines(b">%d\n%s\n" % query for query in enumerate(sequences))
        # No cap on accepted hits: a read can tie with hundreds of records, and a cap would pick the voters.
        best_hits = {"maxaccepts": 0, "top_hits_only": True, "query_cov": self.options.min_coverage}
        vsearch.run(
            self.folder,
            usearch_global="queries.fasta",
            db=self.reference.index,
            id=self.options.identity,
            strand="both",
            userout="hits.tsv",
            userfields="query+target",
            threads=self.threads,
            quiet=True,
            **({"maxhits": 1} if self.options.first_hit else best_hits),
        )
        hits: dict[int, list[str]] = {}
        with (self.folder / "hits.tsv").open("rb") as lines:
            for line in lines:
                query, target = line.split()
                hits.setdefault(int(query), []).append(self.reference.genera[int(target)])
        return {sequences[query]: vote(genera) for query, genera in hits.items()}


def _digest(sequence: bytes) -> bytes:
    return hashlib.blake2b(sequence, digest_size=16).digest()
