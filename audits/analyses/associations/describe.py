"""The tables, figures, sentences and charts of `associations`."""

from functools import partial

import numpy as np
import pandas as pd

from cohort_audit.audits.analyses.associations.search import FDR, MIN_CARRIERS, Found
from cohort_audit.audits.analyses.associations.sizes import doublings, log_levels
from cohort_audit.audits.analyses.by_group import boxes
from cohort_audit.audits.evaluation.blocks import blocks
from cohort_audit.audits.results import Boxes, Estimate, Forest, Grid
from cohort_audit.audits.stats.effect_summary import summarise
from cohort_audit.audits.writeup import Writeup, heat_map
from cohort_audit.contracts.kinds import KINDS
from cohort_audit.contracts.validated import Validated
from cohort_audit.contracts.wording import count, listed

SHOWN = 20
BOXED = 4
SPELLED_OUT = 5
DISAGREEING = 0.5
"""The I² above which most of the scatter between studies is more than chance."""
EFFECT = "Adjusted log odds ratio (above 0: higher in cases)"


def describe(data: Validated, found: Found, writeup: Writeup) -> None:
    by_study = {
        study: summarise([own.adjusted], found.features)[["effect", "low", "high", "p"]].join(
            pd.DataFrame({"g": own.means.g, "se": own.means.se}, found.features)
        )
        for study, own in (found.sources | found.benchmarks).items()
    }
    _tables(data, found, by_study, writeup)
    _discoveries(found, writeup)
    for study, tested in found.replications.items():
        _replication(data, found, study, tested, writeup)
    _notes(data, found, writeup)
    _charts(data, found, by_study, writeup)

    shares = "abundances" in KINDS[data.kind].traits
    writeup.limits = "These are associations, adjusted only for what was recorded, and not causes" + (
        "; a taxon's share also falls when others rise." if shares else "."
    )
    writeup.method = _method(data, found, shares)


def _method(data: Validated, found: Found, shares: bool) -> str:
    adjusted = sorted({name for own in found.sources.values() for name in own.design.confounders})
    method = (
        "In each study, each feature's ranks were compared between cases and controls by the score test of "
        "a proportional-odds model (McCullagh 1980), counting each person once"
        + f" and adjusting, where they were recorded and varied, for {listed(adjusted)}"
        * bool(adjusted)
        + ". False discovery rates follow Benjamini and Hochberg (1995). Fold changes are unadjusted "
        "ratios of geometric means"
        + ", with an absent taxon set to half its smallest relative abundance in the study" * shares
        + "."
    )
    if len(blocks(data, found.sources)) > 1:
        method += (
            " The log odds ratios were combined by random effects (DerSimonian and Laird 1986), and "
            "heterogeneity is the I² (Higgins and Thompson 2002) of Hedges' g (Hedges 1981) on log values."
        )
    return method


def _tables(data: Validated, found: Found, by_study: dict[str, pd.DataFrame], writeup: Writeup) -> None:
    table = found.summary.assign(benchmarks=0, replicated=0)
    for tested in found.replications.values():
        table["benchmarks"] += table.index.isin(tested.index)
        table["replicated"] += table.index.isin(tested.index[tested["replicated"]])
    writeup.tables["associations"] = table.reset_index()
    long = pd.concat(by_study, names=["study"]).reset_index()
    long["role"] = long["study"].map({study: data.studies[study].role for study in by_study})
    writeup.tables["association_studies"] = long[
        ["feature", "study", "role", "effect", "low", "high", "p", "g", "se"]
    ]


def _discoveries(found: Found, writeup: Writeup) -> None:
    table = found.summary
    differing = table[table["q"] < FDR]
    higher, rivalled = int((differing["effect"] > 0).sum()), int(differing["confounder"].notna().sum())
    lost = int(((table["q_unadjusted"] < FDR) & (table["q"] >= FDR)).sum())
    samples = sum(len(study.design.rows) for study in found.sources.values())
    figures = {
        "studies": len(found.sources),
        "tested": len(table),
        "discoveries": len(differing),
        "higher_in_cases": higher,
        "confounded": rivalled,
        "lost_to_adjustment": lost,
    }
    for name, value in figures.items():
        writeup.add("all", name, value, n=samples)

    studies = count(len(found.sources), "source study", "source studies")
    opening = f"Of {count(len(table), 'feature')} tested in {studies}"
    if differing.empty:
        writeup.say(f"{opening}, none differs at a false discovery rate of {FDR:.0%}")
    else:
        writeup.say(
            f"{opening}, {len(differing):,} {'differs' if len(differing) == 1 else 'differ'} at a false "
            f"discovery rate of {FDR:.0%} ({higher:,} higher in cases), led by "
            f"{listed(list(differing.index[:3]))}"
        )
        if len(found.sources) > 1:
            disputed = int((differing["i2"] > DISAGREEING).sum())
            writeup.add("all", "heterogeneous", disputed, n=samples)
            writeup.say(
                f"The studies disagree on the size of {disputed:,} of them (I² above {DISAGREEING:.0%})"
            )
        if rivalled:
            rivals = listed(sorted(set(differing["confounder"].dropna())))
            writeup.say(f"A confounder explains {rivalled:,} of them as well as the label does ({rivals})")
    if lost:
        writeup.say(f"Without adjustment, {count(lost, 'other feature')} would have been reported")
    left_out = [f"{study} is left out: {why}." for study, why in sorted(found.left_out.items())]
    if len(left_out) <= SPELLED_OUT:
        writeup.summary += left_out
    else:
        writeup.say(f"{len(left_out):,} studies are left out, as the notes say")
        writeup.notes += left_out


def _replication(data: Validated, found: Found, study: str, tested: pd.DataFrame, writeup: Writeup) -> None:
    if tested.empty:
        writeup.notes.append(f"The sources independent of {study} have no discovery that it can test.")
        return
    facts, remarks = data.studies[study], []
    if linked := sorted(facts.linked.intersection(found.sources)):
        remarks.append(f"discovered without {listed(linked)}")
    if lifted := sorted(facts.lifted.intersection(found.sources)):
        remarks.append(f"a decision lifted its link to {listed(lifted)}")
    remark, samples = "; ".join(remarks), len(found.benchmarks[study].design.rows)
    same, replicated = int(tested["same_direction"].sum()), int(tested["replicated"].sum())
    for name, value in {"tested": len(tested), "same_direction": same, "replicated": replicated}.items():
        writeup.add(study, name, value, n=samples, remark=remark)
    sentence = (
        f"Of {count(len(tested), 'discovery', 'discoveries')} that {study} can test, it finds {same:,} in "
        f"the same direction (chance would give half) and replicates {replicated:,}"
    )
    lines = writeup.summary if len(found.replications) <= SPELLED_OUT else writeup.notes
    lines.append(f"{sentence} ({remark})." if remark else f"{sentence}.")


def _notes(data: Validated, found: Found, writeup: Writeup) -> None:
    studies = found.sources | found.benchmarks
    rows = [
        [
            study,
            data.studies[study].role,
            f"{len(set(own.design.groups.unit)):,}",
            ", ".join(own.design.confounders) or "nothing",
        ]
        for study, own in studies.items()
    ]
    columns = ["study", "role", "people", "adjusted for"]
    writeup.charts.append(Grid(title="What each study is adjusted for", columns=columns, rows=rows))
    if untested := len(data.profiles.features) - len(found.summary):
        why = f"found in fewer than {MIN_CARRIERS} source units" if KINDS[data.kind].sparse else "too sparse"
        writeup.notes.append(f"{count(untested, 'feature')} could not be tested: {why}, or not varying.")
    for block in (block for block in blocks(data, found.sources) if len(block) > 1):
        writeup.notes.append(f"{listed(block)} are linked: they count as one study, and each person once.")
    if lifted := [study for study in found.sources if data.studies[study].lifted.intersection(found.sources)]:
        writeup.notes.append(f"{listed(lifted)} count as independent because a decision lifted a link.")
    if not all(data.studies[study].has_subjects for study in studies):
        writeup.notes.append("Where a study declares no subject, each p-value assumes one sample a person.")


def _charts(data: Validated, found: Found, by_study: dict[str, pd.DataFrame], writeup: Writeup) -> None:
    top = found.summary.head(SHOWN)
    groups = pd.Series(f"q of {FDR} or more", index=top.index).mask(top["q"] < FDR, f"q below {FDR}")
    groups = groups.mask(top["confounder"].notna(), "a confounder explains it as well")
    estimates = [
        Estimate(label=name, value=row["effect"], low=row["low"], high=row["high"], group=groups[name])
        for name, row in top.iterrows()
    ]
    effects = pd.DataFrame({study: table["effect"] for study, table in by_study.items()}).reindex(top.index)
    writeup.charts[:0] = [
        Forest(title="The features with the smallest p", x_label=EFFECT, estimates=estimates, reference=0),
        heat_map("The same features, study by study", EFFECT, effects.rename(columns=partial(_name, found))),
        _boxes(data, found),
        _sizes(top),
    ]


def _boxes(data: Validated, found: Found) -> Boxes:
    """All studies share the level that stands for an absent taxon."""
    names = tuple(found.summary.index[:BOXED])
    studies = {study: own.design.rows for study, own in (found.sources | found.benchmarks).items()}
    rows = np.unique(np.concatenate(list(studies.values())))
    levels, axis = log_levels(data, rows, names), "Log₂ value"
    steps = {study: doublings(data, study) for study in studies}
    if KINDS[data.kind].sparse:
        levels, axis = levels * np.log10(2), "Log₁₀ relative abundance (lowest: absent)"
    elif np.isnan(list(steps.values())).any():
        steps, axis = dict.fromkeys(studies, 1.0), "Log value"
    drawn = [
        box
        for name, column in zip(names, levels.T, strict=True)
        for study, own in studies.items()
        for box in boxes(
            data, own, column[np.searchsorted(rows, own)] * steps[study], _name(found, study), name
        )
    ]
    return Boxes(title="Leading features by study", x_label=axis, boxes=drawn)


def _name(found: Found, study: str) -> str:
    return f"{study} (benchmark)" if study in found.benchmarks else study


def _sizes(top: pd.DataFrame) -> Grid:
    formats = {
        "log2_fold_change": ("log₂ fold change", "{:+.2f}"),
        "prevalence_cases": ("found in cases", "{:.0%}"),
        "prevalence_controls": ("found in controls", "{:.0%}"),
        "q": ("q", "{:.2g}"),
        "i2": ("I²", "{:.2f}"),
    }
    cells = {
        heading: top[column].map(form.format).where(top[column].notna(), "")
        for column, (heading, form) in formats.items()
        if top[column].notna().any()
    }
    table = pd.DataFrame(cells).reset_index()
    return Grid(title="Size of the leading differences", columns=list(table), rows=table.to_numpy().tolist())
