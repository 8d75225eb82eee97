"""The four published learners, for any problem with numbered states and actions."""

import numbers
import random
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hybrid.agent import td
from hybrid.compiled import Array, kernel
from hybrid.errors import InputError, SettingsError

if TYPE_CHECKING:
    import pandas as pd

_RATES = ("learning_rate", "discount", "exploration")
_STATE, _ACTION, _REWARD, _NEXT_STATE, _NEXT_ACTION = range(5)
_PARTS = ("state", "action", "reward", "next_state", "next_action", "terminal")
_TYPES = (np.int64, np.int64, np.float64, np.int64, np.int64, np.bool_)
_WHOLE = {int, np.int64}
_SCALARS = (
    *(_WHOLE, _WHOLE, _WHOLE | {float, np.float64}),
    *(_WHOLE | {NoneType}, _WHOLE | {NoneType}, {bool, np.bool_}),
)
_MISSING = -1
_Steps: TypeAlias = tuple[Array, Array, Array, Array, Array, Array]  # an array for each of _PARTS


class TabularAgent:
    """A table of action values that starts at zero.

    The defaults are the published constants, and the three rates may be changed at any time.
    A `learning_rate` of 0 means 1/n at an entry's nth visit. `legal`, (states, actions), marks
    the actions that exist; the others are never chosen and never count as the best.
    """

    _criterion: ClassVar[int]
    _on_policy: ClassVar[bool]

    def __init__(
        self,
        n_states: int,
        n_actions: int,
        *,
        learning_rate: float | None = None,
        discount: float = 0.9,
        exploration: float = 0.1,
        legal: ArrayLike | None = None,
        seed: int | None = 0,
    ) -> None:
        shape = (n_states, n_actions)
        if not all(isinstance(size, numbers.Integral) and size > 0 for size in shape):
            raise SettingsError(f"n_states and n_actions must be counts above 0, not {shape}.")
        self._q, self._visits = np.zeros(shape), np.zeros(shape, np.int64)
        self._legal = np.ones(shape, bool) if legal is None else np.array(legal, bool, order="C")
        if self._legal.shape != shape:
            raise SettingsError(f"legal must have the shape {shape}, not {self._legal.shape}.")
        self._rule = np.zeros(1, td.RULE)
        self._rule["criterion"], self._rule["on_policy"] = self._criterion, self._on_policy
        published = 0.01 if self._on_policy else 0.1
        self.learning_rate = published if learning_rate is None else learning_rate
        self.discount, self.exploration = discount, exploration
        self._random = random.Random(None if seed is None else int(seed))
        self._one_step = _as_steps(0, 0, 0, 0, 0, False)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _RATES:
            if not (isinstance(value, numbers.Real) and 0 <= float(value) <= 1):
                raise SettingsError(f"{name} must be a number from 0 to 1, not {value!r}.")
            self._rule[name] = value
        super().__setattr__(name, value)

    # Compiled code trusts these arrays' shapes, so they can be written to but not replaced.
    @property
    def q(self) -> Array:
        return self._q

    @property
    def visits(self) -> Array:
        return self._visits

    @property
    def legal(self) -> Array:
        return self._legal

    @property
    def q_table(self) -> "pd.DataFrame":
        """The values, with a row for each state and a column for each action. Illegal is NaN."""
        import pandas as pd

        table = pd.DataFrame(np.where(self._legal, self._q, np.nan))
        return table.rename_axis(index="state", columns="action")

    def choose(self, state: int, *, explore: bool = True) -> int:
        """Return the best legal action, or with the chance `exploration` any. Ties are drawn."""
        if not (isinstance(state, int | np.integer) and 0 <= state < len(self._q)):
            raise InputError(
                f"state must be a whole number from 0 to {len(self._q) - 1}, not {state!r}."
            )
        at_random = explore and self._random.random() < self.exploration
        action = _pick(self._q, self._legal, int(state), bool(at_random), self._random.random())
        if action == _MISSING:
            raise InputError(f"State {state} has no legal action. End the episode there.")
        return action

    def learn(
        self,
        state: ArrayLike,
        action: ArrayLike,
        reward: ArrayLike,
        next_state: ArrayLike | None = None,
        next_action: ArrayLike | None = None,
        *,
        terminal: ArrayLike = False,
    ) -> None:
        """Learn from one step, or from arrays of steps in order. One bad step refuses them all.

        Only the Sarsa agents use `next_action`. Nothing that follows a terminal step is used.
        """
        parts = (state, action, reward, next_state, next_action, terminal)
        steps = self._as_one_step(*parts) or _as_steps(*parts)
        step, part = _first_fault(self._legal, self._on_policy, *steps)
        if step != _MISSING:
            where = f" at step {step}" if len(steps[part]) > 1 else ""
            found = f"{_PARTS[part]} is {steps[part][step]}{where}"
            if parts[part] is None:
                found = f"{_PARTS[part]} is missing"
            raise InputError(f"{found}, but must be {self._wanted(part)}. Nothing was learned.")
        td.learn_steps(self._q, self._visits, self._legal, *steps, self._rule)

    def _as_one_step(self, *parts: Any) -> _Steps | None:
        """Return plain numbers in arrays kept for reuse: new ones cost more than the update."""
        for array, part, kinds in zip(self._one_step, parts, _SCALARS, strict=True):
            if type(part) not in kinds:
                return None
            try:
                array[0] = _MISSING if part is None else part
            except OverflowError:
                return None
        return self._one_step

    def _wanted(self, part: int) -> str:
        n_states, n_actions = self._q.shape
        if part == _REWARD:
            return "a finite number"
        if part in (_STATE, _NEXT_STATE):
            return f"from 0 to {n_states - 1}"
        return f"from 0 to {n_actions - 1}, and legal in its state"

    def __repr__(self) -> str:
        rates = ", ".join(f"{name}={getattr(self, name)}" for name in _RATES)
        return f"{type(self).__name__}({len(self._q)}, {self._q.shape[1]}, {rates})"


class QLearning(TabularAgent):
    """Moves Q(s, a) toward r + discount * max Q(s', .), at a rate of 0.1 by default."""

    _criterion, _on_policy = td.SUM, False


class Sarsa(TabularAgent):
    """Moves Q(s, a) toward r + discount * Q(s', a'), at a rate of 0.01 by default."""

    _criterion, _on_policy = td.SUM, True


class MaxQLearning(TabularAgent):
    """Moves Q(s, a) toward max(r, discount * max Q(s', .)), at a rate of 0.1 by default."""

    _criterion, _on_policy = td.BEST_REWARD, False


class MaxSarsa(TabularAgent):
    """Moves Q(s, a) toward max(r, discount * Q(s', a')), at a rate of 0.01 by default."""

    _criterion, _on_policy = td.BEST_REWARD, True


def _as_steps(*parts: ArrayLike | None) -> _Steps:
    """Return the parts of the steps as arrays of one length. A single value holds for all steps."""
    arrays: Any = []
    for name, kind, part in zip(_PARTS, _TYPES, parts, strict=True):
        given = _MISSING if part is None and name.startswith("next") else part
        array = np.array(given, copy=None, order="C", ndmin=1)
        whole = kind is np.int64
        if array.ndim > 1 or (array.dtype.kind not in ("biu" if whole else "biuf") and array.size):
            wanted = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {wanted} or a flat array of them, not {part!r:.60}.")
        arrays.append(array.astype(kind, copy=False))
    size = len(arrays[_STATE])
    for index, array in enumerate(arrays):
        if len(array) != size:
            if np.ndim(parts[index]):  # type: ignore[arg-type]
                raise InputError(f"{_PARTS[index]} has {len(array)} steps, but state has {size}.")
            arrays[index] = array.repeat(size)
    return tuple(arrays)


@kernel
def _first_fault(
    legal: Array,
    on_policy: bool,
    states: Array,
    actions: Array,
    rewards: Array,
    next_states: Array,
    next_actions: Array,
    terminal: Array,
) -> tuple[int, int]:
    """Return the first step that does not fit the table, and which part of it does not."""
    n_states, n_actions = legal.shape
    for step in range(len(states)):
        state, action = states[step], actions[step]
        if not 0 <= state < n_states:
            return step, _STATE
        if not (0 <= action < n_actions and legal[state, action]):
            return step, _ACTION
        if not np.isfinite(rewards[step]):
            return step, _REWARD
        if terminal[step]:
            continue
        state, action = next_states[step], next_actions[step]
        if not 0 <= state < n_states:
            return step, _NEXT_STATE
        if on_policy and not (0 <= action < n_actions and legal[state, action]):
            return step, _NEXT_ACTION
    return _MISSING, _MISSING


@kernel
def _pick(q: Array, legal: Array, state: int, at_random: bool, draw: float) -> int:
    """Return one of the best legal actions, or of all the legal ones, by a draw from [0, 1)."""
    candidates, count, best = np.empty(q.shape[1], np.int64), 0, -np.inf
    for action in range(q.shape[1]):
        value = 0.0 if at_random else q[state, action]
        if legal[state, action] and value >= best:
            if value > best:
                count, best = 0, value
            candidates[count] = action
            count += 1
    return int(candidates[int(draw * count)]) if count else _MISSING
