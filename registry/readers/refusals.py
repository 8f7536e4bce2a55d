"""Tables that were read, and are wrong as a whole. Flagging each sample would hide the cause."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cohort_audit.contracts.errors import InputError, NotTaxa
from cohort_audit.registry.readers.columns import are_serial
from cohort_audit.registry.readers.deposit import Deposit
from cohort_audit.registry.readers.files import File
from cohort_audit.registry.readers.functions import CATALOGUE_ID, is_function_table
from cohort_audit.registry.readers.grid import Request
from cohort_audit.registry.readers.lineages import could_be_taxon, is_probe
from cohort_audit.registry.readers.numbers import MISSING
from cohort_audit.registry.readers.units import UNTRANSFORMED

_FEWEST_SAMPLES = 4
_NAMES_JUDGED = 2000
_AS_MEASUREMENTS = 'Set kind = "measurements" under [features] in audit.toml'
_TRANSFORMED = f"Negative values come from a transformation, such as logarithms or CLR. {UNTRANSFORMED}"


def check_not_functions(file: File, deposit: Deposit) -> None:
    if is_function_table(deposit.features):
        raise file.error(
            "",
            f"this is a table of functions (pathways or gene families), not of taxa. {_AS_MEASUREMENTS}.",
            NotTaxa,
        )


def check_one_set_of_values(file: File, deposit: Deposit, request: Request) -> None:
    times = Counter(filter(request.names, deposit.samples))
    twice = [sample for sample, count in times.items() if count > 1]
    if len(twice) >= _FEWEST_SAMPLES and len(twice) == len(times):
        places = [
            at for at, sample in zip(deposit.places, deposit.samples, strict=True) if sample == twice[0]
        ]
        raise file.error(
            " and ".join(places[:2]),
            f'"{twice[0]}" stands twice, and so does every other sample. If these are two sets of values, '
            "such as raw and normalised ones, keep one. If they are replicates, give each its own id.",
        )


def taxon_names(file: File, names: Sequence[str]) -> Sequence[str]:
    """Serial ids name nothing. Other things must not be cut down to their first word and called a genus."""
    named = sorted(set(names) - {""})
    judged = named[:: len(named) // _NAMES_JUDGED + 1]
    others = [name for name in judged if not could_be_taxon(name)]
    if 4 * len(others) <= 3 * len(judged):
        return names
    catalogued = [name for name in others if CATALOGUE_ID.match(name) or is_probe(name)]
    if are_serial(others) and 2 * len(catalogued) <= len(others):
        return [name if could_be_taxon(name) else "" for name in names]
    examples = ", ".join(f'"{name[:40]}"' for name in others[:: len(others) // 3 + 1])
    raise file.error(
        "",
        f"the features, such as {examples}, are not taxa. {_AS_MEASUREMENTS} for pathways, metabolites and "
        'the like, or kind = "genes" for gene expression. If they are ids of taxa, give their `taxonomy`.',
        NotTaxa,
    )


def check_some_samples_usable(file: File, deposit: Deposit, negatives: str = _TRANSFORMED) -> None:
    """`negatives` is the remedy for a table that is full of negative values."""
    faults, count = deposit.faults, len(deposit.samples)
    failing = faults["sample"].nunique()
    if count < _FEWEST_SAMPLES or failing < 0.9 * count:
        return
    cell, features = deposit.bad_cells()[0], faults["feature"].unique().tolist()
    if len(features) <= min(5, len(deposit.features) / 5):
        listed = ", ".join(f'"{deposit.features[feature]}"' for feature in features)
        remedy = f"Mend the cells, or leave their features out: ignore = [{listed}] under [profiles]."
    elif faults["raw"].str.match(r"[-−][\d.]").mean() > 0.5:
        remedy = negatives
    elif faults["raw"].str.lower().isin({*MISSING, "-", "."}).mean() > 0.5:
        remedy = "If such a cell means that the taxon was not found, write 0 there."
    else:
        gaps = ", or with NA where nothing was measured" if isinstance(deposit.values, np.ndarray) else ""
        remedy = f"Replace such cells with numbers{gaps}. Is this the table of profiles, and the right sheet?"
    raise file.error(
        cell.place,
        f'{cell.feature} is "{cell.raw}", and {failing} of the {count} samples have a cell that cannot be '
        f"used. {remedy}",
        NotTaxa if remedy is _TRANSFORMED else InputError,
    )
