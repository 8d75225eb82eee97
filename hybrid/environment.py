"""The market as a Gymnasium environment, on the forecasts, sizing and ledger of a backtest."""

import copy
import logging
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybrid.agent.own import SIDES, Observation, market_view
from hybrid.backtesting import forecast_all, prepare, run_backtest
from hybrid.compiled import Array
from hybrid.config import DateLike, make_settings
from hybrid.errors import InputError
from hybrid.market.panel import day_starts, to_date
from hybrid.market.sources import Sources
from hybrid.model import Learner, Signals
from hybrid.result import Result
from hybrid.trading.ledger import Ledger

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ImportError("MarketEnv needs Gymnasium. Run `pip install gymnasium`.") from error

logger = logging.getLogger(__name__)

_LARGEST = float(np.finfo(np.float32).max)


class MarketEnv(gymnasium.Env[Array, ArrayLike]):
    """An episode runs from the close of `start` to the last bar, a day at each step.

    An observation has a row for each of `symbols` and a column for each of `columns`. An action
    has 1 (buy) or 0 (sell) for each symbol, and fills at that symbol's next open. It is ignored
    where `can_trade` is 0. The reward is the account's return to the next close, after costs.
    The arguments are those of `backtest`.
    """

    def __init__(
        self,
        sources: "Sources | None" = None,
        *,
        start: DateLike | None = None,
        end: DateLike | None = None,
        config: str | PathLike[str] | None = None,
        data_dir: str | PathLike[str] = "data",
        offline: bool = False,
        **settings: Any,
    ) -> None:
        self.settings = chosen = make_settings(config, **settings)
        self._history, self._first_day = prepare(
            sources, chosen, start, end, config, data_dir, offline
        )
        panel, learner = self._history.panel, Learner.new(chosen)
        signals = learner.observe(panel, forecasts=forecast_all(panel, self._first_day, chosen))
        traded = learner.traded()[panel.bars["symbol"]]
        self._signals = signals.where(traded & (panel.bars["day"] >= self._first_day))
        self._starts = day_starts(self._signals.bars)
        if len(self._starts) < 3:
            raise InputError("An episode needs a bar after its first day. Start earlier.")

        self.symbols = tuple(sorted(chosen.trade or panel.symbols))
        self._numbers = np.array([panel.symbols.index(symbol) for symbol in self.symbols])
        self._slots = np.zeros(len(panel.symbols), np.intp)  # each symbol's row in an observation
        self._slots[self._numbers] = np.arange(len(self.symbols))
        self.columns = (*_facts(Signals.none()), "holding", "weight")
        shape = (len(self.symbols), len(self.columns))
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, shape, np.float32)
        self.action_space = gymnasium.spaces.MultiBinary(len(self.symbols))
        self._episodes, self._day, self._running = 0, 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Open a new account in cash. The market has no randomness, so `seed` changes nothing."""
        super().reset(seed=seed)
        self._ledger, self._day, self._running = Ledger.new(self.settings.cash), 0, True
        self._actions = np.zeros((len(self._starts) - 1, len(self.symbols)), np.int8)
        self._board = np.zeros((len(self.symbols), len(self.columns)), np.float32)
        return self._look()

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise InputError("No episode is running. Call reset first.")
        wanted = np.ravel(action)
        if len(wanted) != len(self.symbols) or not ((wanted == 0) | (wanted == 1)).all():
            raise InputError(
                f"An action is 0 or 1 for each of {len(self.symbols)} symbols, not {action!r:.60}."
            )
        today, before = self._today, self._equity
        slots = self._slots[today.bars["symbol"]]
        held = self._actions[self._day]
        held[slots] = today.choices["action"] = wanted[slots] * today.forecasts["ready"]
        self._ledger.step(today.bars, today.weights(self.settings), self.settings)
        self._episodes += self._day == 0
        self._day += 1
        self._actions[self._day] = held
        observation, info = self._look()
        ruined, ended = self._equity <= 0, self._day == len(self._actions) - 1
        self._running = not (ruined or ended)
        return observation, self._equity / before - 1, ruined, ended, info

    def result(self) -> Result:
        """Return the finished episode as a backtest, with the same report and verdict."""
        if self._running or not self._day:
            raise InputError("The episode is not finished. Step until it ends.")
        days = self._signals.bars["day"][self._starts[:-1]]
        actions = dict(zip(map(to_date, days), self._actions.tolist(), strict=True))
        slots = {symbol: slot for slot, symbol in enumerate(self.symbols)}

        def episode(seen: Observation) -> str:
            return SIDES[actions[seen.date][slots[seen.symbol]] if seen.trading else 0]

        history = self._history
        if self._episodes > 1:
            warning = (
                f"This is episode {self._episodes} over the same days. If the agent learned from "
                "the others, it knew the future: score it on a later stretch of days."
            )
            logger.warning("%s", warning)
            history = replace(history, warnings=(*history.warnings, warning))
        return run_backtest(history, self._first_day, self.settings, agent=episode)

    def _look(self) -> tuple[Array, dict[str, Any]]:
        """Move to the current day's close, and return the observation and the info."""
        self._today = today = self._signals.take(np.arange(*self._starts[self._day :][:2]))
        # The ledger books a day together with the orders at its close, which are not chosen yet.
        # They do not change that close, so a copy that orders nothing shows it.
        account = copy.deepcopy(self._ledger)
        closings, _ = account.step(today.bars, np.zeros(len(today.bars)), self.settings)
        self._equity = float(closings["equity"][0])
        values = np.zeros(len(self._slots))
        values[: len(account.positions)] = account.positions["shares"] * account.positions["price"]

        board = self._board
        board[:, 0] = 0
        facts = np.column_stack(list(_facts(today).values())) * today.forecasts["ready"][:, None]
        board[self._slots[today.bars["symbol"]], :-2] = facts
        board[:, -2] = self._actions[self._day]
        board[:, -1] = values[self._numbers] / self._equity if self._equity > 0 else 0
        return board.copy(), {"date": str(to_date(today.bars["day"][0])), "equity": self._equity}


def _facts(signals: Signals) -> dict[str, Array]:
    return {
        "can_trade": signals.forecasts["ready"],
        **market_view(signals.forecasts),
        "market_state": signals.choices["state"] // 2,
        "size": signals.sizes["strategy"],
    }
