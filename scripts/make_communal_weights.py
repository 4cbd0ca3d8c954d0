"""Fit the regression of AgencyScorer(against="communal").

Usage: python scripts/make_communal_weights.py agentic_communal.csv

The table has Wan and Chang's sentences (elainew728/labe-agency; MIT), with text, label and split.
Only its train split is read. benchmarks/portrayal.py measures the result on the validation split.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from biasaudit import AgencyScorer
from biasaudit.adapters.agency import COMMUNAL_WEIGHTS, PROBE
from biasaudit.text.portrayal.agency import blind

BATCH = 32


def main(path):
    train = pd.read_csv(path).query("split == 'train'")
    train = train.sort_values("text", key=lambda texts: texts.str.len())  # less padding
    texts = list(map(blind, train.text))
    embed = AgencyScorer()._embed
    embeddings = np.vstack([embed(texts[i : i + BATCH]) for i in range(0, len(texts), BATCH)])
    fit = RidgeCV(np.logspace(-2, 1, 7)).fit(embeddings.astype(float), 2 * train.label - 1)
    np.savez(COMMUNAL_WEIGHTS, weights=fit.coef_, intercept=fit.intercept_, probe=embed([PROBE])[0])


if __name__ == "__main__":
    main(sys.argv[1])
