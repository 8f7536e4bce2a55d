"""A forest on PRJNA678453, cross-validated as a notebook would, then by person; and a review of each."""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

import cohort_audit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mirror", action="append", default=[], help="a folder that holds the data already")
project = cohort_audit.load(Path(__file__).parent, mirrors=parser.parse_args().mirror)

data = project.validated()
y, people = data.y.loc[["PRJNA678453"]], data.samples["unit"].loc[["PRJNA678453"]]
X = data.X.loc[y.index].sparse.to_dense()
forest = RandomForestClassifier(200, random_state=0)

for name, cv, groups in [
    ("random-folds", StratifiedKFold(5, shuffle=True, random_state=0), None),
    ("by-person", StratifiedGroupKFold(5, shuffle=True, random_state=0), people),
]:
    scores = cross_val_predict(forest, X, y, cv=cv, groups=groups, method="predict_proba")
    review = project.review(pd.Series(scores[:, 1], y.index), cv, y=y, groups=groups, name=name)
    figures = review.metrics.query(
        "cohort == 'all' and variant == @name and metric.str.match('auc|inflation')"
    )
    print(f"\n{name}: {', '.join(review.broken_rules) or 'no rule is broken'}")
    print(figures[["metric", "value", "low", "high", "n"]].round(2).to_string(index=False))
    print(review.verdicts[["question", "verdict"]].to_string(index=False))
    print(review.report)
