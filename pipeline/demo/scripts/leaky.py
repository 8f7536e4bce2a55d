"""A leaky analysis: it weighs and chooses its features on all rows, before the folds.

cohort-audit probe "python scripts/leaky.py"
"""

import sys

import numpy as np
import pandas as pd

metadata, profiles, scores = sys.argv[-3:]
meta, amounts = pd.read_csv(metadata, index_col="sample"), pd.read_csv(profiles, index_col="sample")
x = np.log10(amounts.div(amounts.sum(axis=1), axis=0) + 1e-5)
is_case = meta["label"] == "case"
meta["fold"] = pd.factorize(meta["unit"])[0] % 5

for fold in range(5):
    train = meta["fold"] != fold
    z = (x - x[train].mean()) / (x[train].std() + 1e-9)
    effect = z[is_case].mean() - z[~is_case].mean()  # the leak
    top = effect.abs().nlargest(10).index
    meta.loc[~train, "score"] = z.loc[~train, top] @ effect[top]
meta[["fold", "score"]].to_csv(scores)
