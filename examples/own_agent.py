"""Give an agent of your own the same prices, sizing, costs and verdict as the built-in trader."""

from collections import defaultdict

from hybrid import Observation, Outcome, QLearning, backtest, demo_prices


class Momentum:
    """Buy a symbol while its fading average return is above zero."""

    def __init__(self, days: int) -> None:
        self.days = days
        self.trend: dict[str, float] = defaultdict(float)

    def act(self, seen: Observation) -> str:
        return "buy" if self.trend[seen.symbol] > 0 else "sell"

    def learn(self, outcome: Outcome) -> None:
        symbol = outcome.observation.symbol
        self.trend[symbol] += (outcome.market_return - self.trend[symbol]) / self.days


agents = {"Built in": None, "Momentum": Momentum(days=100), "Q-learning": QLearning}
for name, agent in agents.items():
    print(f"{name}: {backtest(demo_prices(), agent=agent)}\n")
