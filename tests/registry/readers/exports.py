"""One simulated table, in the layouts of many tools. Each gives its text and what to read it with."""

import numpy as np
import pandas as pd

IDS = [f"P{number:02}" for number in range(1, 9)]
NAMES = ["ALB", "APOA1", "C3", "CRP", "FGA", "HP", "IL6", "ORM1", "SAA1", "TF", "TNF", "TTR"]
_RNG = np.random.default_rng(0)
AMOUNTS = pd.DataFrame(_RNG.lognormal(np.linspace(9, 16, 12)[:, None], 0.4, (12, 8)).round(2), NAMES, IDS)
SMALL = pd.DataFrame(_RNG.integers(1, 30, (12, 8)), NAMES, IDS)
CYCLES = (45 - np.log2(AMOUNTS)).round(2)


def tsv(frame, corner=None, **options):
    return frame.to_csv(sep="\t", index=corner is not None, index_label=corner, **options)


def long(frame, sample, feature, value):
    return frame.rename_axis(index=feature, columns=sample).stack().rename(value).reset_index()


def maxquant():
    kinds = {"Peptides ": SMALL, "Intensity ": 3 * AMOUNTS, "LFQ intensity ": AMOUNTS}
    table = pd.concat([frame.add_prefix(prefix) for prefix, frame in kinds.items()], axis=1)
    table.insert(0, "Fasta headers", [f">sp|{name}_HUMAN" for name in NAMES])
    table.insert(1, "Intensity", AMOUNTS.sum(axis=1))
    table.loc["REV__Q1"] = table.iloc[0].mask(table.columns == "Fasta headers", "")
    return tsv(table, "Protein IDs"), {"extract": "^LFQ intensity (.+)"}


def illumina():
    columns = [part for id in IDS for part in (AMOUNTS[id], (SMALL[id] / 100).rename("Detection Pval"))]
    return tsv(pd.concat(columns, axis=1), "ID_REF"), {}


def peaks():
    about = pd.DataFrame({"m/z": _RNG.permutation(np.linspace(90, 800, 12)).round(4), "uri": ""}, NAMES)
    return tsv(pd.concat([about, AMOUNTS], axis=1), "name"), {}


def paths():
    table = AMOUNTS.rename(columns=lambda id: rf"D:\runs\{id}.raw")
    return tsv(table.assign(Description="a protein"), "Protein.Group"), {"extract": r"(P\d+)\.raw"}


def mwtab():
    factors = "".join(f"SUBJECT_SAMPLE_FACTORS\t-\t{id}\tGroup:ill\t\n" for id in IDS)
    rows = tsv(pd.concat([pd.DataFrame("Group:ill", ["Factors"], IDS), AMOUNTS]), "Samples")
    about = "METABOLITES_START\nmetabolite_name\tpubchem\nALB\t1\nMETABOLITES_END\n#END\n"
    block = f"MS_METABOLITE_DATA_START\n{rows}MS_METABOLITE_DATA_END\n"
    return f"#METABOLOMICS WORKBENCH\nVERSION\t1\n{factors}{block}{about}", {}


def gct():
    table = pd.concat([pd.DataFrame([range(8), range(40, 48)], ["dose", "well"], IDS), AMOUNTS])
    table.insert(0, "length", ["na", "na", *range(500, 512)])
    return "#1.3\n12\t8\t1\t2\n" + tsv(table, "id"), {}


def olink():
    rows = long(AMOUNTS, "SampleID", "Assay", "NPX")[["SampleID", "Assay", "NPX"]]
    rows = rows.assign(Index=rows["SampleID"].str[2], LOD=rows["Assay"].map(SMALL["P01"]), QC_Warning="Pass")
    return rows.to_csv(index=False), {}


def olink_wide():
    above = pd.DataFrame([["Panel one"] * 12, NAMES, [f"OID{n}" for n in range(12)]], columns=NAMES)
    table = pd.concat([above.set_axis(["Panel", "Assay", "OlinkID"]), AMOUNTS.T]).to_csv(header=False)
    return f"NPX data\n{table}", {}


def adat():
    above = [["", "", "", "SeqId", *NAMES], ["", "", "", "Dilution", *["20"] * 12]]
    heading = ["PlateId", "SampleId", "NormScale", *[""] * 13]
    rows = [["Set one", id, f"0.9{id[-1]}", "", *map(str, AMOUNTS[id])] for id in IDS]
    return "!Version\t1.2\n^TABLE_BEGIN\n" + tsv(pd.DataFrame([*above, heading, *rows]), header=False), {}


def biocrates():
    classes = pd.DataFrame([["Amino acids"] * 12], [""], NAMES)
    return tsv(pd.concat([classes, AMOUNTS.T]), "Sample Bar Code"), {}


def msdial():
    about = {
        "Alignment ID": range(12),
        "Comment": [f"like peak {n}" for n in range(12)],
        "Metabolite name": NAMES,
    }
    about |= {"Height of standard": AMOUNTS["P01"] * 2, "Adduct type": "[M+H]+"}
    summaries = [AMOUNTS[IDS[:4]].mean(axis=1).rename("ill"), AMOUNTS[IDS[:4]].std(axis=1).rename("ill")]
    return tsv(pd.concat([pd.DataFrame(about, NAMES), AMOUNTS, *summaries], axis=1)), {}


_TOOLS = (maxquant, illumina, peaks, paths, mwtab, gct, olink, olink_wide, adat, biocrates, msdial)
EXPORTS = {tool.__name__: tool for tool in _TOOLS}


def wells(sample, target, cycles):
    """Three of each pair, one of which strays."""
    rows = long(CYCLES, sample, target, cycles)
    rows = pd.concat([rows.assign(**{cycles: rows[cycles] + off}) for off in (0, -0.25, 4)]).round(2)
    rows.insert(0, "Well", [f"{chr(65 + n // 24)}{n % 24 + 1}" for n in range(len(rows))])
    return rows.assign(**{f"{cycles} Mean": 20.5 + np.arange(len(rows)) % 96 / 8})


def quantstudio():
    settings = "".join(f"Setting {chr(65 + n % 26)}{n // 26},on\n" for n in range(44))
    rows = wells("Sample Name", "Target Name", "CT").assign(Task="UNKNOWN", Reporter="FAM")
    return f"{settings}\n{rows.to_csv(index=False)}\nAnalysis Type,Singleplex\nEndogenous Control,ALB\n"


def cfx():
    rows = wells("Sample", "Target", "Cq")
    rows.insert(1, "Content", [f"Unkn-{n % 96:02}" for n in range(len(rows))])
    return rows.assign(Fluor="SYBR").set_axis([""] * len(rows)).to_csv()
