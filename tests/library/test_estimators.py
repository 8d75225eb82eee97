import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hybrid import ELMEnsembleRegressor, ELMRegressor, InputError


def problem(rows, inputs=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, inputs))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, -1] + random.normal(0, 0.1, rows)


def elm(n_hidden=30, **settings):
    return ELMRegressor(n_hidden, random_state=0, **settings)


UNSEEN = problem(200, seed=1)[0]


def test_every_check_of_scikit_learn_passes_and_none_is_skipped():
    """One check runs only if a variable was set before SciPy was imported."""
    script = """
from sklearn.utils.estimator_checks import check_estimator
from hybrid import ELMEnsembleRegressor, ELMRegressor
for kind in (ELMRegressor, ELMEnsembleRegressor):
    print(*(check["status"] for check in check_estimator(kind())))
"""
    env = os.environ | {"SCIPY_ARRAY_API": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert set(done.stdout.split()) == {"passed"}, done.stderr
    assert len(done.stdout.splitlines()) == 2, done.stderr


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(
    ("rows", "alpha"), [(300, 0.5), (300, 0), (12, 0.5), (12, 0), (3000, 1e-4)]
)
def test_equals_scikit_learn_on_its_hidden_layer(activation, rows, alpha):
    X, y = problem(rows)
    y, weights = np.column_stack([y, 1e4 - y**2]), np.random.default_rng(2).random(rows)
    ours = elm(activation=activation, alpha=alpha).fit(X, y, weights)
    theirs = Ridge(alpha) if alpha else LinearRegression(tol=1e-12)
    theirs.fit(ours.hidden_layer(X), y, weights)
    expected = theirs.predict(ours.hidden_layer(UNSEEN))
    assert_allclose(ours.predict(UNSEEN), expected, rtol=0, atol=1e-6)
    by_hand = ours.hidden_layer(UNSEEN) @ ours.output_weights_ + ours.intercept_
    assert_allclose(by_hand, expected, rtol=0, atol=1e-6)


@given(
    kind=st.sampled_from([ELMRegressor, ELMEnsembleRegressor]),
    rows=st.sampled_from([10, 150]),
    chunk=st.sampled_from([1, 2, 7, 64]),
    alpha=st.sampled_from([0, 1e-3, 10]),
    forgetting=st.sampled_from([1, 0.97]),
)
def test_any_chunks_equal_one_fit_with_geometric_weights(kind, rows, chunk, alpha, forgetting):
    X, y = problem(rows)
    online = kind(20, alpha=alpha, forgetting=forgetting, random_state=0)
    for first in range(0, rows, chunk):
        online.partial_fit(X[first : first + chunk], y[first : first + chunk])
        if first < 3:
            assert np.isfinite(online.predict(UNSEEN)).all()
    batch = kind(20, alpha=alpha, random_state=0).fit(X, y, forgetting ** np.arange(rows)[::-1])
    assert_allclose(online.predict(UNSEEN), batch.predict(UNSEEN), atol=1e-6)


def test_forgetting_survives_a_million_rows_most_of_them_alike():
    """Inputs that stop varying are what blows up the textbook recursion."""
    X, y = problem(1_000_000)
    X[1000:-1000], y[1000:-1000] = X[0], y[0]
    online = elm(20, forgetting=0.99)
    for first in range(0, len(X), 200):
        online.partial_fit(X[first : first + 200], y[first : first + 200])
        if first == 900_000:
            assert_allclose(online.predict(X[:1]), y[0], atol=1e-8)
    batch = elm(20).fit(X[-5000:], y[-5000:], 0.99 ** np.arange(5000)[::-1])
    assert_allclose(online.predict(UNSEEN), batch.predict(UNSEEN), atol=1e-8)


def test_single_precision_is_used_only_where_it_is_harmless():
    def both(X, y, **settings):
        fits = (elm(500, precision=one, **settings).fit(X, y) for one in ("auto", "double"))
        return [fit.predict(X[:500]) for fit in fits]

    X, y = problem(41_000, inputs=20)
    assert 0 < np.abs(np.subtract(*both(X, y + 1e6))).max() < 1e-4
    assert_array_equal(*both(X[:, :2], y, alpha=1e-6))


def test_memory_does_not_grow_with_rows_times_nodes():
    X, y = problem(100_000)
    model = elm(100).fit(X[:10], y[:10])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 100 * 8 / 4


def test_a_grid_search_over_a_pipeline_of_frames_finds_the_curve():
    X, y = problem(600)
    frame = pd.DataFrame(1000 * X + 5000, columns=list("abcd"))
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, ELMEnsembleRegressor(n_members=3, random_state=0))
    grid = {"elmensembleregressor__n_hidden": [2, 80], "elmensembleregressor__alpha": [1e-4, 1]}
    search = GridSearchCV(pipeline, grid, cv=3)
    assert search.fit(frame, pd.Series(y)).best_score_ > 0.97
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abcd")


def test_the_ensemble_is_the_mean_of_members_that_differ():
    ensemble = ELMEnsembleRegressor(10, n_members=4, random_state=0).fit(*problem(100))
    members = ensemble.predict_members(UNSEEN)
    assert members.shape == (200, 4)
    assert members.std(axis=1).min() > 0
    assert_allclose(members.mean(axis=1), ensemble.predict(UNSEEN))


@pytest.mark.parametrize("rows", [40, 9000], ids=["one chunk", "chunks on threads"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_each_member_is_the_elm_that_its_random_draws_would_make(rows, dtype):
    X, y = (part.astype(dtype) for part in problem(rows))
    y, weights = np.column_stack([y, y**2]), np.random.default_rng(2).random(rows)
    ensemble = ELMEnsembleRegressor(30, n_members=5, random_state=0)
    for half in np.split(np.arange(rows), 2):
        ensemble.partial_fit(X[half], y[half], weights[half])
    draws = np.random.RandomState(0)
    alone = [ELMRegressor(30, random_state=draws).fit(X, y, weights).predict(X) for _ in range(5)]
    assert_allclose(ensemble.predict_members(X), np.stack(alone, axis=1), atol=1e-8)
    assert_allclose(ensemble.predict(X), np.mean(alone, axis=0), atol=1e-8)


@pytest.mark.parametrize(
    "setting",
    [
        *({"n_hidden": 0}, {"n_hidden": 2.5}, {"n_members": 0}, {"activation": "step"}),
        *({"alpha": -1}, {"forgetting": 0}, {"forgetting": 1.1}, {"weight_scale": np.inf}),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} must be"):
        ELMEnsembleRegressor(**setting).fit(*problem(10))


def test_refused_rows_teach_nothing():
    X, y = problem(50)
    model = elm().fit(X, y)
    before = model.predict(UNSEEN)
    for rows, message in [
        ((X * np.nan, y), "NaN"),
        ((X, y + np.inf), "infinity"),
        ((X, y[1:]), "inconsistent"),
        ((X[:, 1:], y), "3 features"),
        ((X, np.column_stack([y, y])), "2 outputs"),
        ((X, y, -np.ones(50)), "not negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*rows)
    assert_array_equal(model.partial_fit(X, -y, np.zeros(50)).predict(UNSEEN), before)
