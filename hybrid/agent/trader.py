"""The trader: one table for the whole watchlist, which turns forecasts into `buy` or `sell`.

Its holding is its own last action, not the account's position, so what it learns and decides does
not depend on when an account was opened or on what that account could afford.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybrid.agent import td
from hybrid.agent.states import count_states, describe_states, discretize
from hybrid.compiled import Array, Records, grown, kernel, record_type
from hybrid.config import Settings
from hybrid.market.panel import day_starts

CHOICE = record_type(
    ("state", "i4"),  # twice the market's state, plus 1 if holding `buy`
    ("action", "i1"),  # td.BUY or td.SELL
    ("error", "f4"),  # of the update that this bar allowed; NaN if there was none
)
_RECENT = record_type(("bars", "i8"), ("states", "i4", (2,)), ("units", "f8", (2,)))


@dataclass(slots=True)
class Trader:
    q: Array  # (market states, actions)
    visits: Array
    holdings: Array  # per symbol
    recent: Records  # per symbol, the last two bars, whose rewards are not known yet
    recorded: Records  # steps kept for the passes
    pass_rewards: Array  # the mean reward of each pass
    frozen: bool = False

    @classmethod
    def new(cls, settings: Settings) -> "Trader":
        shape = (count_states(settings), 2)
        q = np.zeros(shape)
        if settings.prior_visits and settings.scaled_rewards:
            # Take each forecast at its word, until the rewards in its bin say otherwise.
            expected = describe_states(settings)["forecast"] + settings.prior_drift
            q[:, td.BUY], q[:, td.SELL] = expected, -expected
        return cls(
            q=q,
            visits=np.zeros(shape, np.int64),
            holdings=np.zeros(0, np.int64),
            recent=np.zeros(0, _RECENT),
            recorded=np.zeros(0, td.SITUATION),
            pass_rewards=np.zeros(0),
        )

    def observe(
        self,
        symbols: Sequence[str],
        bars: Records,
        forecasts: Records,
        costs: Array,
        settings: Settings,
    ) -> Records:
        """Return a CHOICE record for each bar, and learn from the rewards that the bars reveal."""
        self.holdings = grown(self.holdings, len(symbols))
        self.recent = grown(self.recent, len(symbols))
        situations = _situations(symbols, bars, forecasts, costs, settings)
        units = forecasts["scale"].copy() if settings.scaled_rewards else np.ones(len(bars))
        returns, ready = forecasts["open_return"].copy(), forecasts["ready"].copy()
        limit = settings.reward_limit if settings.scaled_rewards else np.inf
        _reveal_rewards(situations, returns, units, ready, limit, self.recent)
        if settings.passes and not self.frozen:
            steps = situations[situations["past_state"] >= 0]
            self.recorded = np.concatenate([self.recorded, steps])
        learning = not (settings.passes or self.frozen)
        return self._act(situations, day_starts(bars), settings, learning=learning)

    def rehearse(self, settings: Settings) -> None:
        """Make the passes over the recorded steps, after which the table stays as it is."""
        steps = self.recorded[np.argsort(self.recorded["symbol"], kind="stable")]
        random, rule = np.random.default_rng(settings.seed), _rule(settings)
        self.pass_rewards = np.array(
            [
                td.rehearse(self.q, self.visits, steps, random.random((len(steps), 2)), rule)
                for _ in range(settings.passes)
            ]
        )
        self.recorded, self.frozen = np.zeros(0, td.SITUATION), True

    def reconsider(
        self,
        symbols: Sequence[str],
        bars: Records,
        forecasts: Records,
        costs: Array,
        choices: Records,
        settings: Settings,
    ) -> Records:
        """Return the choices at each symbol's latest bar, made again with the table as it is."""
        self.holdings[bars["symbol"]] = choices["state"] % 2
        situations = _situations(symbols, bars, forecasts, costs, settings)
        return self._act(situations, day_starts(bars), settings, learning=False)

    def table(self, settings: Settings) -> dict[str, Array]:
        """Return the columns of the Q-table, one row for each state of the market."""
        return {
            **describe_states(settings),
            "sell": self.q[:, td.SELL].copy(),
            "buy": self.q[:, td.BUY].copy(),
            "visits": self.visits.max(axis=1) if not settings.passes else self.visits.sum(axis=1),
        }

    def _act(
        self, situations: Records, starts: Array, settings: Settings, *, learning: bool
    ) -> Records:
        held, actions = np.empty((2, len(situations)), np.int64)
        errors = np.full(len(situations), np.nan)
        td.trade(
            *(self.q, self.visits, situations, starts, _rule(settings), learning),
            *(settings.ties == "random", self.holdings, held, actions, errors),
        )
        choices = np.zeros(len(situations), CHOICE)
        choices["state"] = 2 * situations["state"] + held
        choices["action"], choices["error"] = actions, errors
        return choices


def _rule(settings: Settings) -> Records:
    best = td.BEST_RUNNING if settings.reward == "trade" else td.BEST_REWARD
    criterion = best if settings.rule.startswith("max-") else td.SUM
    on_policy = settings.rule.endswith("sarsa")
    rates = (settings.discount, settings.learning_rate, settings.prior_visits, settings.exploration)
    return np.array([(criterion, *rates, on_policy)], td.RULE)


def _situations(
    symbols: Sequence[str], bars: Records, forecasts: Records, costs: Array, settings: Settings
) -> Records:
    situations = np.zeros(len(bars), td.SITUATION)
    situations["symbol"] = bars["symbol"]
    situations["state"] = discretize(forecasts["signal"], forecasts["agreement"], settings)
    situations["draw"] = _draws(symbols, bars, settings.seed)
    # Values are in units of volatility if rewards are scaled, and plain returns if not.
    per_return = 1 / forecasts["scale"] if settings.scaled_rewards else 1.0
    doubt = (2 - 2 * forecasts["record"].astype(float) / settings.trust_at).clip(0, 1)
    situations["cost"] = settings.hurdle * costs * per_return
    situations["lean"] = settings.lean * doubt * forecasts["scale"] * per_return
    return situations


def _draws(symbols: Sequence[str], bars: Records, seed: int) -> Array:
    """Return a uniform number per bar that depends on the seed, the date and the name alone."""
    names = np.array([zlib.crc32(symbol.encode(), seed) for symbol in symbols], np.uint64)
    bits = (names[bars["symbol"]] << np.uint64(32)) | bars["day"].astype(np.uint32)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    draws: Array = (bits >> np.uint64(11)) / 2.0**53
    return draws


@kernel
def _reveal_rewards(
    situations: Records,
    open_returns: Array,
    units: Array,
    ready: Array,
    limit: float,
    recent: Records,
) -> None:
    """Pair each bar with the decision two bars before: it filled at the last open, ends at this."""
    for row in range(len(situations)):
        now = situations[row]
        past = recent[now.symbol]
        now.past_state = past.states[1] if past.bars >= 2 else -1
        if past.bars >= 2:
            now.next_state = past.states[0]
            now.reward = min(max(open_returns[row] / past.units[1], -limit), limit)
        past.states[1], past.units[1] = past.states[0], past.units[0]
        past.states[0], past.units[0] = now.state, units[row]
        past.bars += ready[row]
