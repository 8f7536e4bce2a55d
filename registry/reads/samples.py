"""Which FASTQ files make up each sample, told from their usual names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cohort_audit.contracts.errors import InputError

RUN_ACCESSION = re.compile(r"[SED]RR\d+")

_FASTQ = re.compile(r"(?P<stem>[^.].*)\.f(ast)?q(\.gz|\.bz2)?", re.I | re.S)
_LETTERED = re.compile(
    r"(?P<name>.+)[._-][RI](?P<read>[12])(?P<chunk>_\d{3})?(?P<suffix>[._-].*?)??(_val_[12])?", re.S
)
_BARE = re.compile(
    r"(?P<name>.+)[._]r?(?P<read>[12])(?P<chunk>)(?P<suffix>[._](filt|trim|clean|raw)[a-z]*)?", re.S
)
_LANE = re.compile(r"(?P<name>.+?)(?P<number>_S\d+)?(?P<lane>_L00\d)?", re.S)
_NUMBERED = re.compile(r"(?P<name>.+)[._](?P<number>\d+)", re.S)
_WITHOUT_A_MATE = "reads without a mate, beside paired files"
_OF_A_RUN = re.compile(rf"(?P<run>{RUN_ACCESSION.pattern})(_(?P<part>\d{{1,2}}|consensus|subreads))?")


@dataclass(frozen=True)
class Fastq:
    name: str
    path: Path | None = None
    """None while the file is still in the archive."""
    url: str = ""
    md5: str = ""


@dataclass(frozen=True)
class Sample:
    name: str
    forward: tuple[Fastq, ...] = ()
    """One file for each lane or run."""
    reverse: tuple[Fastq, ...] = ()
    """Their mates, in the same order; empty for single-end reads."""
    problem: str | None = None
    """Why the sample cannot be processed."""

    @property
    def files(self) -> tuple[Fastq, ...]:
        return self.forward + self.reverse


@dataclass(frozen=True)
class _Name:
    """`A_S1_L001_R2_001.min.fastq` is name `A`, number `_S1`, part `_L001_001`, read `2`, suffix `.min`."""

    file: Fastq
    name: str
    read: str = ""
    number: str = ""
    part: str = ""
    suffix: str = ""

    @property
    def group(self) -> tuple[str, str, str]:
        return self.name, self.number, self.suffix


def list_fastq(folder: Path) -> list[Fastq]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give the folder that holds the FASTQ files.")
    files = [
        Fastq(path.name, path)
        for path in sorted(folder.iterdir())
        if _FASTQ.fullmatch(path.name) and not path.is_dir()
    ]
    if not files:
        raise InputError(
            f"{folder}: no file is named *.fastq, *.fq, *.fastq.gz or *.fq.gz. Subfolders are not searched."
        )
    return files


def one_sample_per_file(files: Sequence[Fastq]) -> list[Sample]:
    by_stem = defaultdict(list)
    for file in files:
        by_stem[_stem(file)].append(_Name(file, _stem(file)))
    return [_assemble(stem, names, forward_only=True) for stem, names in sorted(by_stem.items())]


def pair(files: Sequence[Fastq], *, forward_only: bool = False) -> tuple[list[Sample], dict[str, str]]:
    """The samples in order of name, and the reason why each remaining file is left out."""
    runs: dict[str, list[tuple[str, Fastq]]] = defaultdict(list)
    for file in files:
        if match := _OF_A_RUN.fullmatch(_stem(file)):
            runs[match["run"]].append((match["part"] or "", file))
    unusual = {run: parts for run, parts in runs.items() if any(p not in ("", "1", "2") for p, _ in parts)}
    taken = {file for parts in unusual.values() for _, file in parts}
    samples, left_out = _pair_by_name([file for file in files if file not in taken], forward_only)
    for run, parts in unusual.items():
        sample, unused = _unusual_run(run, parts, forward_only)
        samples.append(sample)
        left_out |= unused
    return sorted(samples, key=lambda sample: sample.name), left_out


def _unusual_run(
    run: str, parts: Sequence[tuple[str, Fastq]], forward_only: bool
) -> tuple[Sample, dict[str, str]]:
    """The archive numbers a spot's reads, barcodes included, so two mates may be `_1` and `_3`."""
    by_part = dict(parts)
    numbers = sorted(filter(str.isdecimal, by_part), key=int)
    if len(by_part) == len(parts):
        if len(parts) == 1:
            return Sample(run, (parts[0][1],)), {}
        if by_part.keys() == {"consensus", "subreads"}:
            passes = {by_part["subreads"].name: "the raw passes behind the consensus reads"}
            return Sample(run, (by_part["consensus"],)), passes
        if len(numbers) == 2 and by_part.keys() <= {"", *numbers}:
            forward, reverse = (by_part[number] for number in numbers)
            unused = {by_part[""].name: _WITHOUT_A_MATE} if "" in by_part else {}
            return Sample(run, (forward,), () if forward_only else (reverse,)), unused
    problem = (
        f"{listing(file for _, file in parts)}: the names do not tell which files hold the reads and which "
        "barcodes. Keep only the reads' files, in the folder or in the columns `fastq_ftp` and `fastq_md5`."
    )
    return Sample(run, problem=problem), {}


def _pair_by_name(files: Sequence[Fastq], forward_only: bool) -> tuple[list[Sample], dict[str, str]]:
    # mouse_1, mouse_2, mouse_3 are three mice, not a pair and a mouse.
    series = {
        match["name"]
        for file in files
        if (match := _NUMBERED.fullmatch(_stem(file))) and match["number"] not in ("1", "2")
    }
    stems = {_stem(file) for file in files}
    names = [_parse(file, stems, series) for file in files]
    reads = defaultdict(set)
    for name in names:
        reads[name.group].add(name.read)

    groups, left_out = defaultdict(list), {}
    for name in names:
        if name.read.startswith("I") and "1" in reads[name.group]:
            left_out[name.file.name] = "index reads"
        elif name.name == "Undetermined":
            left_out[name.file.name] = "reads that belong to no sample"
        elif not name.read and {"1", "2"} <= reads[name.group]:
            left_out[name.file.name] = _WITHOUT_A_MATE
        elif name.read.startswith("I"):
            groups[_stem(name.file), "", ""].append(_Name(name.file, _stem(name.file)))
        else:
            groups[name.group].append(name)

    namesakes = Counter(group[0] for group in groups)
    by_name: dict[str, list[_Name]] = defaultdict(list)
    for group, members in groups.items():
        by_name[group[0] if namesakes[group[0]] == 1 else "".join(group)] += members
    return [_assemble(name, by_name[name], forward_only) for name in sorted(by_name)], left_out


def listing(files: Iterable[Fastq]) -> str:
    return ", ".join(file.name for file in files)


def _stem(file: Fastq) -> str:
    match = _FASTQ.fullmatch(file.name)
    return match["stem"] if match else file.name


def _parse(file: Fastq, stems: set[str], series: set[str]) -> _Name:
    stem = _stem(file)
    bare = _BARE.fullmatch(stem)
    if bare and bare["name"] in series:
        bare = None
    marked = _LETTERED.fullmatch(stem) or bare
    # In rat_R1_1 and rat_R1_2, R1 is a replicate and the last digit is the mate.
    if bare and all(stem[: bare.start("read")] + read + stem[bare.end("read") :] in stems for read in "12"):
        marked = bare
    if not marked:
        return _Name(file, stem)
    read = ("I" if stem[marked.start("read") - 1] == "I" else "") + marked["read"]
    parts = _LANE.fullmatch(marked["name"])
    assert parts
    part = (parts["lane"] or "") + (marked["chunk"] or "")
    # Without a lane or a chunk, the `_S1` of `patient_S1_R1` is the user's and not the sequencer's.
    name, number = (parts["name"], parts["number"] or "") if part else (marked["name"], "")
    return _Name(file, name, read, number, part, marked["suffix"] or "")


def _assemble(name: str, members: Sequence[_Name], forward_only: bool) -> Sample:
    members = sorted(members, key=lambda member: (member.part, member.file.name))
    forward = [member for member in members if member.read != "2"]
    reverse = [member for member in members if member.read == "2" and not forward_only]
    sample = Sample(name, tuple(member.file for member in forward), tuple(member.file for member in reverse))
    forward_parts, reverse_parts = ([member.part for member in side] for side in (forward, reverse))
    files = listing(member.file for member in members)
    if len(set(forward_parts)) < len(forward) or len(set(reverse_parts)) < len(reverse):
        return replace(sample, problem=f"{files}: two files claim the same reads. Remove or rename one.")
    if not forward or (reverse and forward_parts != reverse_parts):
        return replace(
            sample,
            problem=f"{files}: a mate file is missing. Add it; or, if each file is a sample of its own, "
            "use --one-file-per-sample.",
        )
    return sample
