"""R's `.rds` and `.RData`: a matrix, a data frame, or one of Bioconductor's containers of a whole study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cohort_audit.contracts.declarations.base import Kind
from cohort_audit.contracts.errors import InputError, SheetUnchosen
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File, damage_reported
from cohort_audit.registry.readers.grid import Format, Grid, Request
from cohort_audit.registry.readers.lineages import is_lineage, joined_ranks, rank_columns
from cohort_audit.registry.readers.matrix import deposit_of
from cohort_audit.registry.readers.metadata import grid_table
from cohort_audit.registry.readers.names import look_up, name_columns, names_from
from cohort_audit.registry.readers.parsed import Table
from cohort_audit.registry.readers.r_objects import as_grid, attributes, contents, parse, strings


@dataclass(frozen=True)
class _Container:
    """The tables of a phyloseq, ExpressionSet or SummarizedExperiment object."""

    assays: dict[str, Any]
    samples: Any | None
    features: Any | None
    kind: Kind
    features_in_rows: bool = True
    feature_ids: Sequence[str] = ()
    sample_ids: Sequence[str] = ()


def _container(item: Any) -> _Container | None:
    slots = attributes(item)
    if "otu_table" in slots or "taxa_are_rows" in slots:
        counts = slots.get("otu_table", item)
        in_rows = bool(attributes(counts)["taxa_are_rows"].value[0])
        return _Container({"counts": counts}, slots.get("sam_data"), slots.get("tax_table"), "taxa", in_rows)
    if "assayData" in slots:
        samples, features = (attributes(slots[name])["data"] for name in ("phenoData", "featureData"))
        return _Container(contents(slots["assayData"]), samples, features, "genes")
    if "assays" not in slots or "colData" not in slots:
        return None
    # Before Bioconductor 3.10, the assays were a reference class.
    holder = attributes(slots["assays"])
    fields = holder if "data" in holder else contents(holder[".xData"])
    assays = contents(attributes(fields.get(".->data") or fields["data"])["listData"])
    features, ids = slots.get("elementMetadata"), slots.get("NAMES")
    if "rowRanges" in slots:
        ranges = attributes(slots["rowRanges"])
        features = ranges.get("elementMetadata")
        ids = attributes(ranges.get("partitioning") or ranges["ranges"]).get("NAMES")
    sample_ids = attributes(slots["colData"]).get("rownames")
    return _Container(
        assays,
        slots["colData"],
        features,
        "taxa" if "Tree" in strings(slots["class"])[0] else "genes",
        feature_ids=strings(ids) if ids else (),
        sample_ids=strings(sample_ids) if sample_ids else (),
    )


def _is_collection(item: Any) -> bool:
    """A workspace or a named list."""
    about, kind = attributes(item), item.info.type.name
    return kind == "LIST" or (kind == "VEC" and "names" in about and "row.names" not in about)


def _pick(file: File, members: dict[str, Any], name: str | None, path: Sequence[str]) -> Any:
    if name not in members:
        choices = ", ".join(f'"{"$".join([*path, member])}"' for member in members)
        problem = f"name the R object to read with `sheet`. There is {choices or 'none'}."
        raise file.error("", problem, SheetUnchosen)
    return members[name]


def _is_taxonomy(file: File, item: Any) -> bool:
    with suppress(InputError):
        return len(rank_columns(as_grid(file, item).columns)) > 1
    return False


def _chosen(file: File, sheet: str | None, names_features: bool = False) -> Any:
    """The object that `sheet` names, as R would: `results$counts`. A lone one, or taxonomy, needs none."""
    item, steps = parse(file), sheet.split("$") if sheet else []
    path: list[str] = []
    while _is_collection(item):
        members = contents(item)
        likely = [n for n in members if names_features and _is_taxonomy(file, members[n])] or list(members)
        name = steps.pop(0) if steps else likely[0] if len(likely) == 1 else None
        item = _pick(file, members, name, path)
        path.append(str(name))
    container = _container(item)
    if container and len(steps) == 1:
        return replace(container, assays={steps[0]: _pick(file, container.assays, steps[0], path)})
    if steps:
        raise file.error("", f'"{"$".join(path)}" is a table, with no "{steps[0]}" inside. Correct `sheet`.')
    return container or item


def _part(file: File, sheet: str | None, *, samples: bool) -> Grid:
    """The whole object, or a container's table of its samples or of its features."""
    with damage_reported(file, "R data"):
        item = _chosen(file, sheet, names_features=not samples)
        if not isinstance(item, _Container):
            return as_grid(file, item)
        part, ids = (item.samples, item.sample_ids) if samples else (item.features, item.feature_ids)
        if part is None:
            what = "samples (`sam_data`)" if samples else "features (`tax_table`)"
            raise file.error("", f"the R object has no table of its {what}. Give that as a file of its own.")
        return as_grid(file, part, ids)


def _table(file: File, request: Request) -> Table:
    grid = _part(file, request.sheet, samples=True)
    if not grid.columns[0] and "sample_id" not in grid.columns:
        grid = replace(grid, columns=("sample_id", *grid.columns[1:]))
    return grid_table(grid)


def _profiles(file: File, request: Request) -> Deposit | Grid:
    with damage_reported(file, "R data"):
        item = _chosen(file, request.sheet)
        return _assay(file, item, request) if isinstance(item, _Container) else as_grid(file, item)


def _assay(file: File, container: _Container, request: Request) -> Deposit:
    assays = container.assays
    if not assays:
        raise file.error("", "the R object holds no assay. Save it again with its counts.")
    values = assays.get("counts") or assays.get("exprs") or next(iter(assays.values()))
    grid = as_grid(file, values, container.feature_ids, container.sample_ids)
    if grid.columns[0]:
        raise file.error("", "the assay's rows have no names. In R, set `rownames` and save it again.")
    columns = range(1, len(grid.columns))
    scan = grid.scan([0], columns, request.kind)
    deposit = deposit_of(grid, scan, 0, columns, samples_in_rows=not container.features_in_rows)
    if container.features is None or not request.kind.traits:
        return deposit
    is_tax_table = "dim" in attributes(container.features)
    about = as_grid(file, container.features, () if is_tax_table else deposit.features)
    if is_tax_table and "abundances" in request.kind.traits:
        ids, *ranks = about.text(*range(len(about.columns)))
        lineages = dict(zip(ids, joined_ranks(about.columns[1:], ranks), strict=True))
        return replace(deposit, names=look_up(deposit, lineages, file.name, file.name, request.kind))
    naming = name_columns(about, request.kind, range(1, len(about.columns)))
    if is_tax_table or not naming or all(is_lineage(name) and "|" in name for name in deposit.features):
        return deposit
    headings = [about.columns[at] for at in naming]
    return replace(deposit, names=names_from(headings, about.text(*naming), request.kind))


def _holds(file: File, request: Request) -> Kind | None:
    with damage_reported(file, "R data"):
        item = _chosen(file, request.sheet)
    return item.kind if isinstance(item, _Container) else None


FORMAT = Format(
    "R data",
    lambda file: file.start.startswith((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n")),
    grid=lambda file, request: _part(file, None, samples=False),
    table=_table,
    profiles=_profiles,
    holds=_holds,
)
