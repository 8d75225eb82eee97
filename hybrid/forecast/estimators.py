"""Extreme learning machines as scikit-learn regressors."""

import math
import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from hybrid.compiled import Array
from hybrid.errors import InputError, SettingsError
from hybrid.forecast.machines import Machines

_FEW_INPUTS = 10  # with more, weights shrink so that the nodes do not saturate
_CHOICES = {"activation": ("sigmoid", "tanh", "relu"), "precision": ("auto", "double")}


class _Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor that predicts the mean of its machines."""

    machines_: Machines

    def __init__(
        self,
        n_hidden: int = 100,
        *,
        activation: str = "sigmoid",
        alpha: float = 0.01,
        forgetting: float = 1.0,
        weight_scale: float | None = None,
        precision: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.activation = activation
        self.alpha = alpha
        self.forgetting = forgetting
        self.weight_scale = weight_scale
        self.precision = precision
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn afresh from X, (rows, inputs), and y, (rows,) or (rows, outputs)."""
        if self.__sklearn_is_fitted__():
            del self.machines_
        self.partial_fit(X, y, sample_weight)
        self.machines_.solve()
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn further rows. The result is that of one `fit` on all the rows so far."""
        self._check_settings()
        fresh = not self.__sklearn_is_fitted__()
        inputs, targets = self._checked_rows(X, y, fresh)
        counts = self._counts(sample_weight, len(inputs))
        columns = targets.reshape(len(targets), -1)
        if fresh:
            self.n_outputs_, self._flat = columns.shape[1], targets.ndim == 1
            self.machines_ = self._new_machines()
        elif columns.shape[1] != self.n_outputs_:
            raise InputError(
                f"y has {columns.shape[1]} outputs, but earlier rows had {self.n_outputs_}. "
                "Call fit to start again."
            )
        decay = float(self.forgetting) ** len(inputs)
        self.machines_.ridge = float(self.alpha)
        self.machines_.learn(inputs, columns, counts, decay, exact=self.precision == "double")
        return self

    def predict(self, X: ArrayLike) -> Array:
        inputs = self._checked_inputs(X)
        return self._shaped(self.machines_.predict(inputs, mean=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machines_")

    def _count_machines(self) -> int:
        return 1

    def _new_machines(self) -> Machines:
        random, shape = check_random_state(self.random_state), (self.n_features_in_, self.n_hidden)
        scale = self.weight_scale or min(1.0, math.sqrt(_FEW_INPUTS / self.n_features_in_))
        layers = [
            (random.uniform(-scale, scale, shape), random.uniform(-1, 1, self.n_hidden))
            for _ in range(self._count_machines())
        ]
        weights, biases = map(np.stack, zip(*layers, strict=True))
        return Machines.new(weights, biases, self.activation, self.n_outputs_)

    def _shaped(self, outputs: Array) -> Array:
        """Drop the last axis if y had none for its outputs."""
        return outputs[..., 0] if self._flat else outputs

    def _check_settings(self) -> None:
        _require_count("n_hidden", self.n_hidden)
        _require_count("n_members", self._count_machines())
        for name, choices in _CHOICES.items():
            _require(
                getattr(self, name) in choices, name, getattr(self, name), " or ".join(choices)
            )
        alpha, forgetting, scale = self.alpha, self.forgetting, self.weight_scale
        _require(_is_number(alpha) and alpha >= 0, "alpha", alpha, "0 or more")
        kept = "the weight that a row keeps at each later row: above 0, and 1 to forget nothing"
        _require(_is_number(forgetting) and 0 < forgetting <= 1, "forgetting", forgetting, kept)
        _require(
            scale is None or (_is_number(scale) and scale > 0), "weight_scale", scale, "over 0"
        )

    def _checked_rows(self, X: Any, y: Any, fresh: bool) -> tuple[Array, Array]:
        if not fresh and self._is_plain(X) and _is_clean(y) and y.shape[:1] == X.shape[:1]:
            return X, y
        inputs, targets = validate_data(
            self, X, y, reset=fresh, dtype=(np.float64, np.float32), multi_output=True
        )
        return inputs, check_array(targets, dtype=np.float64, ensure_2d=False, input_name="y")

    def _checked_inputs(self, X: Any) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        inputs: Array = X if self._is_plain(X) else validate_data(self, X, reset=False)
        return inputs

    def _is_plain(self, X: Any) -> bool:
        """Return whether X needs none of scikit-learn's checks, which cost more than one row."""
        named = hasattr(self, "feature_names_in_")
        return not named and _is_clean(X) and X.shape[1:] == (self.n_features_in_,)

    def _counts(self, sample_weight: Any, n_rows: int) -> Array | None:
        """Return each row's weight as of the last row, or None if all are 1."""
        counts = None
        if self.forgetting < 1 and n_rows > 1:
            counts = float(self.forgetting) ** np.arange(n_rows - 1, -1, -1)
        if sample_weight is None:
            return counts
        weights = np.asarray(sample_weight, np.float64)
        if weights.shape not in ((), (n_rows,)):
            raise InputError(f"sample_weight must have the shape ({n_rows},), not {weights.shape}.")
        counts = weights * (np.ones(n_rows) if counts is None else counts)
        if not (np.isfinite(weights).all() and weights.min() >= 0):
            raise InputError("sample_weight must be finite and not negative.")
        if not (counts.any() or self.__sklearn_is_fitted__()):
            raise InputError("Every sample weight is zero. Give at least one row a weight.")
        return counts


class ELMRegressor(_Regressor):
    """A ridge regression on a fixed random hidden layer. Scale the inputs to about unit size.

    Parameters
    ----------
    n_hidden : the number of hidden nodes.
    activation : "sigmoid", "tanh" or "relu".
    alpha : the ridge, as in scikit-learn's `Ridge`. With 0, the smallest weights that fit best.
    forgetting : each later row multiplies a row's weight by this. 1 forgets nothing.
    weight_scale : hidden weights are uniform within this of 0, and biases within 1. By default
        it is 1 for up to ten inputs, and sqrt(10 / inputs) for more.
    precision : "auto" multiplies a large batch in single precision if a check on the result shows
        that to be harmless. "double" never does.
    random_state : a seed or a `numpy.random.RandomState`.
    """

    @property
    def output_weights_(self) -> Array:
        """The weight of each node, (nodes,) or (nodes, outputs)."""
        check_is_fitted(self)
        return self._shaped(self.machines_.solve()[0, :, :-1].T)

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        return self._shaped(self.machines_.solve()[0, :, -1])

    def hidden_layer(self, X: ArrayLike) -> Array:
        """Return the nodes' values, (rows, nodes)."""
        inputs = self._checked_inputs(X)
        nodes: Array = self.machines_.hidden(inputs)[0]
        return nodes


class ELMEnsembleRegressor(_Regressor):
    """The mean of `n_members` ELMs with different hidden layers. See `ELMRegressor`."""

    def __init__(
        self,
        n_hidden: int = 100,
        *,
        n_members: int = 10,
        activation: str = "sigmoid",
        alpha: float = 0.01,
        forgetting: float = 1.0,
        weight_scale: float | None = None,
        precision: str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_hidden,
            activation=activation,
            alpha=alpha,
            forgetting=forgetting,
            weight_scale=weight_scale,
            precision=precision,
            random_state=random_state,
        )
        self.n_members = n_members

    def predict_members(self, X: ArrayLike) -> Array:
        """Return each member's predictions, (rows, members) or (rows, members, outputs)."""
        inputs = self._checked_inputs(X)
        return self._shaped(self.machines_.predict(inputs, mean=False))

    def _count_machines(self) -> int:
        return self.n_members


def _is_clean(array: Any) -> bool:
    plain = type(array) is np.ndarray and array.dtype.char in "df" and array.ndim <= 2
    return plain and array.size > 0 and bool(np.isfinite(array).all())


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _require_count(name: str, value: Any) -> None:
    _require(isinstance(value, numbers.Integral) and int(value) > 0, name, value, "a count above 0")


def _require(holds: bool, name: str, value: Any, wanted: str) -> None:
    if not holds:
        raise SettingsError(f"{name} must be {wanted}, not {value!r}.")
