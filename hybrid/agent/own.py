"""A user's own agent in the trader's place: handed one close at a time, so it cannot look ahead."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from hybrid.agent.states import count_states, discretize
from hybrid.agent.tabular import TabularAgent
from hybrid.agent.trader import CHOICE, Trader
from hybrid.compiled import Array, Records
from hybrid.config import Settings
from hybrid.errors import InputError
from hybrid.market.panel import day_starts, to_date

SIDES = ("sell", "buy")  # by action number


class Observation(NamedTuple):
    """What is known about one symbol at one close."""

    date: date
    symbol: str
    trading: bool  # False while decisions only teach: before the start, or outside `trade`
    holding: str  # the agent's last action in this symbol, at first "sell"
    state: int  # twice the market's state, plus 1 if holding "buy"
    close: float
    last_return: float  # since the close before, dividends included
    forecast_return: float  # to the next close
    forecast_volatility: float
    signal: float  # the forecast that our trader acts on, in volatilities, less its long-run mean
    agreement: float  # the share of members that vote up


class Outcome(NamedTuple):
    """What a decision earned, known two bars later. Its first five fields are a Sarsa step."""

    observation: Observation
    action: str
    reward: float  # market_return for "buy", minus it for "sell", less two fills on changing sides
    next_observation: Observation
    next_action: str
    market_return: float  # the log return from the next open to the one after, dividends included


class Agent(Protocol):
    """Anything with `act`. If it also has `learn(outcome)`, it is told each `Outcome`."""

    def act(self, observation: Observation, /) -> str:
        """Return "buy" or "sell"."""


AgentLike: TypeAlias = Agent | Callable[[Observation], str] | TabularAgent | type[TabularAgent]


def market_view(forecasts: Records) -> dict[str, Array]:
    """Return what agents are told of each bar's forecasts, named as in `Observation`."""
    return {
        "last_return": np.expm1(forecasts["close_return"]),
        "forecast_return": forecasts["next_return"],
        "forecast_volatility": forecasts["volatility"],
        "signal": forecasts["signal"],
        "agreement": forecasts["agreement"],
    }


def agent_name(agent: object) -> str:
    return str(getattr(agent, "__name__", type(agent).__name__))


@dataclass(slots=True, kw_only=True)
class OwnTrader(Trader):
    agent: AgentLike  # a copy, so that running a backtest again does not replay it with hindsight
    act: Callable[[Observation], str]
    learn: Callable[[Outcome], object] | None
    first_day: int
    # Per symbol, the decisions whose rewards are not known yet.
    waiting: dict[str, list[tuple[Observation, str, float]]] = field(default_factory=dict)

    @classmethod
    def seat(cls, given: AgentLike, settings: Settings, first_day: int) -> "OwnTrader":
        agent = _fresh(given, settings)
        player = _TabularPlayer(agent) if isinstance(agent, TabularAgent) else agent
        act: Any = getattr(player, "act", player)
        if isinstance(player, type) or not callable(act):
            raise InputError(
                f"The agent must be a function, or an object with an `act` method, not {given!r}."
            )
        learn = getattr(player, "learn", None)
        unused = asdict(Trader.new(settings))
        return cls(**unused, agent=agent, act=act, learn=learn, first_day=first_day)

    def observe(
        self,
        symbols: Sequence[str],
        bars: Records,
        forecasts: Records,
        costs: Array,
        settings: Settings,
    ) -> Records:
        """Have the agent act on each day's bars, and only then learn what the day revealed."""
        choices = np.zeros(len(bars), CHOICE)
        choices["error"] = np.nan
        for first, stop in pairwise(day_starts(bars).tolist()):
            rows = first + np.flatnonzero(forecasts["ready"][first:stop])
            seen = list(
                self._observations(symbols, bars.take(rows), forecasts.take(rows), settings)
            )
            actions = [self._ask(observation) for observation in seen]
            choices["state"][rows] = [observation.state for observation in seen]
            choices["action"][rows] = [SIDES.index(action) for action in actions]
            returns = forecasts["open_return"][rows].tolist()
            for decided in zip(seen, actions, costs[rows].tolist(), returns, strict=True):
                self._teach(*decided)
        return choices

    def table(self, settings: Settings) -> dict[str, Array]:
        """Return no rows: what the agent knows is its own."""
        return {name: column[:0] for name, column in Trader.table(self, settings).items()}

    def _observations(
        self, symbols: Sequence[str], bars: Records, forecasts: Records, settings: Settings
    ) -> Iterator[Observation]:
        markets = discretize(forecasts["signal"], forecasts["agreement"], settings)
        columns = (bars["day"], bars["symbol"], markets, bars["close"])
        lists = (column.tolist() for column in (*columns, *market_view(forecasts).values()))
        for day, number, market, *facts in zip(*lists, strict=True):
            symbol = symbols[number]
            trading = day >= self.first_day and (not settings.trade or symbol in settings.trade)
            holding = self.waiting[symbol][-1][1] if symbol in self.waiting else "sell"
            state = 2 * market + SIDES.index(holding)
            yield Observation(to_date(day), symbol, trading, holding, state, *facts)

    def _ask(self, observation: Observation) -> str:
        action = self.act(observation)
        if not (isinstance(action, str) and action in SIDES):
            raise InputError(
                f'The agent must answer "buy" or "sell", but for {observation.symbol} on '
                f"{observation.date} it answered {action!r}."
            )
        return action

    def _teach(self, now: Observation, action: str, fill_cost: float, open_return: float) -> None:
        """Reveal the decision of two bars before: it filled at the last open, and ends at this."""
        waiting = self.waiting.setdefault(now.symbol, [])
        waiting.append((now, action, fill_cost))
        if len(waiting) < 3:
            return
        seen, taken, fill_cost = waiting.pop(0)
        if self.learn is not None and not self.frozen:
            cost = 2 * fill_cost * (taken != seen.holding)
            reward = (open_return if taken == "buy" else -open_return) - cost
            self.learn(Outcome(seen, taken, reward, *waiting[0][:2], open_return))


def _fresh(agent: object, settings: Settings) -> Any:
    n_states = 2 * count_states(settings)
    if isinstance(agent, type) and issubclass(agent, TabularAgent):
        return agent(n_states, len(SIDES), seed=settings.seed)
    if isinstance(agent, TabularAgent) and agent.q.shape != (n_states, len(SIDES)):
        raise InputError(
            f"With these settings the market has {n_states} states and 2 actions. "
            f"Use {agent_name(agent)}({n_states}, 2), or the class itself."
        )
    try:
        return copy.deepcopy(agent)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"A backtest runs a copy of the agent, but copying failed: {error}. "
            "Give it a `__deepcopy__` method, or pass a function."
        ) from error


@dataclass(frozen=True, slots=True)
class _TabularPlayer:
    table: TabularAgent

    def act(self, observation: Observation) -> str:
        # As with our own trader, orders never explore.
        return SIDES[self.table.choose(observation.state, explore=not observation.trading)]

    def learn(self, outcome: Outcome) -> None:
        seen, action, reward, following, next_action, _ = outcome
        step = (seen.state, SIDES.index(action), reward, following.state, SIDES.index(next_action))
        self.table.learn(*step)
