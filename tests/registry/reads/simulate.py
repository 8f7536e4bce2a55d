"""A simulated reference, and reads simulated from it."""

import gzip
import random
from dataclasses import dataclass
from pathlib import Path


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def random_bases(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def mutate(sequence, positions):
    bases = list(sequence)
    for position in positions:
        bases[position] = {"A": "C", "C": "G", "G": "T", "T": "A"}[bases[position]]
    return "".join(bases)


GENES = {genus: random_bases(random.Random(genus), 600) for genus in ("Rothia", "Gemella", "Veillonella")}
AMPLICONS = {genus: gene[150:450] for genus, gene in GENES.items()}


@dataclass(frozen=True)
class Reference:
    fasta: Path
    taxonomy: Path

    @property
    def arguments(self):
        return ["--reference", self.fasta, "--taxonomy", self.taxonomy]


def write_reference(folder, records):
    """From (genus, sequence) pairs; an empty genus gives an empty lineage."""
    folder.mkdir(parents=True, exist_ok=True)
    reference = Reference(folder / "simulated.fasta", folder / "simulated.taxonomy")
    reference.fasta.write_text("".join(f">r{n} simulated\n{gene}\n" for n, (_, gene) in enumerate(records)))
    lineages = [f"k__Bacteria;f__Family;g__{genus};s__one" if genus else "" for genus, _ in records]
    reference.taxonomy.write_text("".join(f"r{n}\t{lineage}\n" for n, lineage in enumerate(lineages)))
    return reference


def amplicons(**counts):
    return [AMPLICONS[genus] for genus, count in counts.items() for _ in range(count)]


def fastq(reads, *, run="sim", mate=1, quality=38, rng=None):
    """With `rng`, each base gets a quality from 25 to 45, and is wrong as often as that quality says."""
    records = []
    for number, read in enumerate(reads):
        scores = rng.choices(range(25, 46), k=len(read)) if rng else [quality] * len(read)
        if rng:
            read = mutate(read, [at for at, score in enumerate(scores) if rng.random() < 10 ** (-score / 10)])
        letters = "".join(chr(33 + score) for score in scores)
        records.append(f"@{run}.{number}.x {mate}:N:0:1\n{read}\n+\n{letters}\n")
    return "".join(records).encode()


def mates(fragments, *, length=200, **options):
    return (
        fastq([fragment[:length] for fragment in fragments], mate=1, **options),
        fastq([reverse_complement(fragment)[:length] for fragment in fragments], mate=2, **options),
    )


def save(path, content):
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def save_pair(folder, name, fragments, **options):
    for number, content in enumerate(mates(fragments, **{"run": name, **options}), start=1):
        save(folder / f"{name}_R{number}.fastq.gz", content)
