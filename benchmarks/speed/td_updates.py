"""Q-learning on recorded steps through the public agent, beside mushroom-rl."""

import numpy as np
from mushroom_rl.algorithms.value import QLearning as PeerQLearning
from mushroom_rl.core import MDPInfo
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.parameters import Parameter
from mushroom_rl.utils.spaces import Discrete

from benchmarks.speed.timing import Row, best_of
from hybrid import QLearning

STATES, ACTIONS, STEPS = 100, 4, 200_000


def measure() -> list[Row]:
    random = np.random.default_rng(0)
    states, next_states = random.integers(STATES, size=(2, STEPS))
    actions, rewards = random.integers(ACTIONS, size=STEPS), random.normal(size=STEPS)
    ends = random.random(STEPS) < 0.01
    # Each side gets the steps in the form that it takes, made before the clock starts.
    parts = (states, actions, rewards, next_states, ends)
    singles = list(zip(*(part.tolist() for part in parts), strict=True))
    samples = [[(np.array([s]), np.array([a]), r, np.array([n]), e)] for s, a, r, n, e in singles]
    tables = {}

    def together():
        agent = QLearning(STATES, ACTIONS)
        agent.learn(states, actions, rewards, next_states, terminal=ends)
        tables["together"] = agent.q

    def singly():
        agent = QLearning(STATES, ACTIONS)
        for state, action, reward, following, end in singles:
            agent.learn(state, action, reward, following, terminal=end)
        tables["singly"] = agent.q

    def peer():
        problem = MDPInfo(Discrete(STATES), Discrete(ACTIONS), gamma=0.9, horizon=STEPS)
        agent = PeerQLearning(problem, EpsGreedy(Parameter(0.1)), Parameter(0.1))
        for sample in samples:  # it takes one step at a time
            agent.fit(sample)
        tables["peer"] = agent.Q.table

    ours, ours_singly, theirs = best_of(together, 50), best_of(singly, 3), best_of(peer, 3)
    for name in ("together", "singly"):
        np.testing.assert_allclose(tables[name], tables["peer"], atol=1e-12)
    note = f"{STEPS / ours / 1e6:.0f} million a second, checks included"
    return [
        Row(f"{STEPS:,} Q-learning updates on recorded steps", "mushroom-rl", ours, theirs, note),
        Row("The same, one call for each step", "mushroom-rl", ours_singly, theirs),
    ]
