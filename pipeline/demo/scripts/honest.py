"""An honest analysis: each fold chooses its own features, and keeps a person's samples together.

cohort-audit probe "python scripts/honest.py"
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
    effect = z[train & is_case].mean() - z[train & ~is_case].mean()
    top = effect.abs().nlargest(10).index
    meta.loc[~train, "score"] = z.loc[~train, top] @ effect[top]
meta[["fold", "score"]].to_csv(scores)
