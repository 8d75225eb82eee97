import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest

from hybrid import InputError, MaxQLearning, MaxSarsa, QLearning, Sarsa

AGENTS = (QLearning, Sarsa, MaxQLearning, MaxSarsa)
NAN = np.nan

# The six-room tutorial's converged table. A row is a room, and a column the room to go to.
SIX_ROOMS = np.array(
    [
        [NAN, NAN, NAN, NAN, 400, NAN],
        [NAN, NAN, NAN, 320, NAN, 500],
        [NAN, NAN, NAN, 320, NAN, NAN],
        [NAN, 400, 256, NAN, 400, NAN],
        [320, NAN, NAN, 320, NAN, 500],
        [NAN, 400, NAN, NAN, 400, 500],
    ]
)


@pytest.mark.parametrize(("kind", "divisor"), [(QLearning, 1), (MaxQLearning, 5)])
def test_six_rooms_give_the_published_table(kind, divisor):
    agent = kind(6, 6, discount=0.8, exploration=1, learning_rate=0.5, legal=~np.isnan(SIX_ROOMS))
    room = 2
    for _ in range(6000):
        door = agent.choose(room)
        agent.learn(room, door, 100 * (door == 5), door)
        room = door
    np.testing.assert_allclose(agent.q_table, SIX_ROOMS / divisor, rtol=1e-6)


def test_max_reward_prefers_the_side_that_loses_on_average():
    """Buying earns 1 nine times in ten, else -5. The fixed point is worked out by hand."""
    buying = np.tile([1] * 9 + [-5], 30_000)
    actions = np.tile([1, 0], len(buying))
    rewards = np.column_stack([buying, -buying]).ravel()
    best, total = MaxQLearning(1, 2, learning_rate=5e-4), QLearning(1, 2, learning_rate=5e-4)
    for agent in (best, total):
        agent.learn(np.zeros_like(actions), actions, rewards, 0)
    np.testing.assert_allclose(best.q[0], [50 / 19, 45 / 19], atol=0.002)
    assert (best.choose(0, explore=False), total.choose(0, explore=False)) == (0, 1)


@pytest.mark.parametrize(
    ("kind", "rate", "target"),
    [
        (QLearning, 0.1, 2 + 0.9 * 10),
        (Sarsa, 0.01, 2 + 0.9 * 1),
        (MaxQLearning, 0.1, 0.9 * 10),
        (MaxSarsa, 0.01, 2),
    ],
)
def test_one_step_follows_the_published_target_and_constants(kind, rate, target):
    agent = kind(2, 2)
    agent.q[1] = 1, 10
    agent.learn(0, 0, 2, 1, 0)
    agent.learn(0, 1, -3, terminal=True)
    assert agent.q[0] == pytest.approx([rate * target, rate * -3])


def play(agent, reset, step, *, learning=True):
    """Return one episode's total reward."""
    state, total, done = reset(), 0, False
    action = agent.choose(state, explore=learning)
    while not done and total > -20_000:
        following, reward, done = step(action)
        next_action = agent.choose(following, explore=learning)
        if learning:
            agent.learn(state, action, reward, following, next_action, terminal=done)
        state, action, total = following, next_action, total + reward
    return total


def test_cliff_walking_gives_the_textbook_returns():
    """Sutton and Barto, example 6.6."""
    cliff = gymnasium.make("CliffWalking-v1").unwrapped
    world = (lambda: cliff.reset(seed=0)[0], lambda action: cliff.step(action)[:3])
    bold, careful = (kind(48, 4, learning_rate=0.5, discount=1) for kind in (QLearning, Sarsa))
    earned = [np.mean([play(agent, *world) for _ in range(700)][200:]) for agent in (bold, careful)]
    assert earned == [pytest.approx(-50, abs=8), pytest.approx(-25, abs=5)]
    assert play(bold, *world, learning=False) == -13


class WindyGridworld:
    def reset(self):
        self.row, self.column = 3, 0
        return 30

    def step(self, action):
        down, right = ((-1, 0), (1, 0), (0, -1), (0, 1))[action]
        wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)[self.column]
        self.row = min(max(self.row + down - wind, 0), 6)
        self.column = min(max(self.column + right, 0), 9)
        return 10 * self.row + self.column, -1, (self.row, self.column) == (3, 7)


@pytest.mark.parametrize("kind", [QLearning, Sarsa])
def test_windy_gridworld_is_crossed_in_fifteen_steps(kind):
    """Sutton and Barto, example 6.5. Sarsa finds the best path only as exploration fades."""
    world, agent = WindyGridworld(), kind(70, 4, learning_rate=0.5, discount=1)
    for _ in range(500):
        play(agent, world.reset, world.step)
        agent.exploration *= 0.99
    assert play(agent, world.reset, world.step, learning=False) == -15


@pytest.mark.parametrize("kind", AGENTS)
def test_arrays_of_steps_teach_what_single_steps_do(kind):
    random = np.random.default_rng(0)
    steps = pd.DataFrame(random.integers(0, 3, (300, 5), np.int8)).astype({2: float})
    ends = random.random(300) < 0.1
    together, singly = kind(3, 3), kind(3, 3)
    together.learn(*(steps[part] for part in steps), terminal=ends)
    for step, end in zip(steps.itertuples(index=False), ends, strict=True):
        singly.learn(*step, terminal=end)
        singly = pickle.loads(pickle.dumps(singly))
    assert together.visits.sum() == 300
    np.testing.assert_array_equal(together.q, singly.q)


def test_a_rate_of_zero_averages_the_targets():
    agent = QLearning(1, 1)
    agent.learning_rate = 0
    agent.learn([0, 0, 0], 0, [1, 2, 6], terminal=True)
    assert agent.q[0, 0] == pytest.approx(3)


def test_an_illegal_action_is_neither_chosen_nor_valued():
    agent = QLearning(1, 3, learning_rate=1, exploration=0.5, legal=[[True, False, True]])
    agent.q[0] = -10, 99, -20
    assert {agent.choose(0) for _ in range(100)} == {0, 2}
    agent.learn(0, 2, 0, 0)
    assert agent.q[0, 2] == -9
    agent.legal[0] = False
    with pytest.raises(InputError, match="no legal action"):
        agent.choose(0)


def test_ties_and_exploration_are_even_and_follow_the_seed():
    def choices(seed):
        agent = Sarsa(1, 4, exploration=0.2, seed=seed)
        agent.q[0] = 1, 0, 1, 0
        return [agent.choose(0) for _ in range(5000)]

    assert choices(1) == choices(1) != choices(2)
    assert np.bincount(choices(1)) / 5000 == pytest.approx([0.45, 0.05, 0.45, 0.05], abs=0.02)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (([0, 3], 0, 1, 0, 0), "state is 3 at step 1, but must be from 0 to 2"),
        ((-1, 0, 1, 0, 0), "state is -1"),
        ((0, 2, 1, 0, 0), "action is 2"),
        ((2, 1, 1, 0, 0), "action is 1, but must be from 0 to 1, and legal"),
        ((0, 0, NAN, 0, 0), "reward is nan"),
        ((0, 0, None, 0, 0), "reward must be a number"),
        ((0, 0, 1, 10**12, 0), "next_state is 1000000000000"),
        ((0, 0, 1, 2, 1), "next_action is 1"),
        ((0, 0, 1, 0), "next_action is missing"),
        ((10**30, 0, 1, 0, 0), "state must be a whole number"),
        ((0.5, 0, 1, 0, 0), "state must be a whole number"),
        (([[0]], 0, 1, 0, 0), "flat array"),
        (([0, 1], [0], 1, 0, 0), "action has 1 steps, but state has 2"),
    ],
)
def test_a_bad_step_is_named_and_nothing_is_learned(step, message):
    agent = Sarsa(3, 2, legal=[[1, 1], [1, 1], [1, 0]])
    with pytest.raises(InputError, match=message):
        agent.learn(*step)
    assert not agent.visits.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: QLearning(0, 2), "n_states"),
        (lambda: QLearning(2, 2, discount=1.5), "discount"),
        (lambda: QLearning(2, 2, legal=[True, False]), "shape"),
        (lambda: QLearning(2, 2).choose(2), "from 0 to 1"),
        (lambda: QLearning(2, 2).choose((0, 1)), "whole number"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
