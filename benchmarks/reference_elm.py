"""Check ELMRegressor against the OS-ELM table of Liang et al. (2006), and over a million updates.

    python -m benchmarks.reference_elm DATA

DATA holds published/autompg.arff, abalone.arff and cal_housing.arff.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import minmax_scale

from hybrid import ELMRegressor

# Training rows, nodes, the published test RMSE, and the room for other random splits.
PUBLISHED = {
    "autompg": (320, 25, 0.0745, 0.004),
    "abalone": (3000, 25, 0.0777, 0.0015),
    "cal_housing": (8000, 50, 0.1332, 0.002),
}
SEXES = {b"M": 0, b"F": 1, b"I": 2}


def load(path):
    """Return the inputs and the target, each column scaled to [0, 1]."""
    table = pd.DataFrame(arff.loadarff(path)[0]).replace(SEXES).astype(float).dropna()
    scaled = minmax_scale(table)
    return scaled[:, :-1], scaled[:, -1]


def mean_test_error(X, y, n_train, n_hidden):
    """Return the mean over 50 splits, each learned 20 rows at a time."""
    errors, splits = [], ShuffleSplit(50, train_size=n_train, random_state=0)
    for seed, (train, test) in enumerate(splits.split(X)):
        model = ELMRegressor(n_hidden, alpha=0, random_state=seed)
        for rows in train.reshape(-1, 20):
            model.partial_fit(X[rows], y[rows])
        errors.append(root_mean_squared_error(y[test], model.predict(X[test])))
    return np.mean(errors)


def drift(updates=1_000_000, forgetting=0.999):
    """Return how far one-row updates end from one weighted fit, after a long constant stretch."""
    X = np.random.default_rng(0).normal(size=(updates, 5))
    X[updates // 4 : -5000] = X[0]
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    online = ELMRegressor(25, forgetting=forgetting, random_state=0)
    for row in range(updates):
        online.partial_fit(X[row : row + 1], y[row : row + 1])
    batch = ELMRegressor(25, random_state=0).fit(X, y, forgetting ** np.arange(updates)[::-1])
    return np.abs(online.predict(X[:1000]) - batch.predict(X[:1000])).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folder, agreed = parser.parse_args().data / "published", []

    def tell(holds, text):
        agreed.append(holds)
        print(f"{'ok' if holds else 'WRONG':<6}{text}", flush=True)

    for name, (n_train, n_hidden, published, room) in PUBLISHED.items():
        ours = mean_test_error(*load(folder / f"{name}.arff"), n_train, n_hidden)
        tell(abs(ours - published) <= room, f"{name:<12}{ours:.4f}  published {published}")
    gap = drift()
    tell(gap < 1e-8, f"A million one-row updates end within {gap:.0e} of one weighted fit")
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
