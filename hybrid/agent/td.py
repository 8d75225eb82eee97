"""The temporal-difference update, written once, and the compiled loops that apply it.

The loops share this file with the update because Numba's cache tracks one file at a time.
"""

import numpy as np

from hybrid.compiled import Array, Record, Records, kernel, record_type, subroutine

# What a value estimates.
SUM = 0  # the discounted sum of the rewards ahead
BEST_REWARD = 1  # the best single reward ahead (Quah and Quek, 2006)
BEST_RUNNING = 2  # the best that the open trade's running return will reach

RULE = record_type(
    ("criterion", "i8"),
    ("discount", "f8"),
    ("learning_rate", "f8"),  # 0 means 1/n at an entry's nth visit
    ("prior_visits", "f8"),  # what the table's first values add to that n
    ("exploration", "f8"),
    ("on_policy", "?"),  # Sarsa values the action taken next, Q-learning the best one
)

SELL, BUY = 0, 1

# What the trader meets at one symbol's close. Rewards and costs share a unit.
SITUATION = record_type(
    ("state", "i4"),
    ("symbol", "i4"),
    ("cost", "f8"),  # of one fill
    ("lean", "f8"),  # added to the case for buying
    ("draw", "f8"),  # uniform on [0, 1)
    ("past_state", "i4"),  # with next_state, the step whose reward this bar reveals; else -1
    ("next_state", "i4"),
    ("reward", "f8"),  # that buying earned on that step; selling earned the opposite
)


@kernel
def update(
    q: Array, visits: Array, state: int, action: int, reward: float, ahead: float, rule: Record
) -> float:
    """Move Q(state, action) toward its target and return the error.

    `ahead` is the value of what follows, or NaN after a terminal step.
    """
    future = rule.discount * ahead
    if np.isnan(ahead):
        target = reward
    elif rule.criterion == SUM:
        target = reward + future
    elif rule.criterion == BEST_REWARD:
        target = max(reward, future)
    else:
        target = max(reward, reward + future)
    # Reading `visits` inside the branch would have Numba count references: six times slower.
    count = visits[state, action] = visits[state, action] + 1
    rate = rule.learning_rate or 1 / (count + rule.prior_visits)
    error: float = target - q[state, action]
    q[state, action] += rate * error
    return error


@kernel
def learn_steps(
    q: Array,
    visits: Array,
    legal: Array,
    states: Array,
    actions: Array,
    rewards: Array,
    next_states: Array,
    next_actions: Array,
    terminal: Array,
    rules: Records,
) -> None:
    """Learn from recorded steps of any discrete problem, in order."""
    rule = rules[0]
    for step in range(len(states)):
        ahead, following = np.nan, next_states[step]
        if terminal[step]:
            pass
        elif rule.on_policy:
            ahead = q[following, next_actions[step]]
        else:
            best = -np.inf
            for action in range(q.shape[1]):
                best = max(best, q[following, action] if legal[following, action] else -np.inf)
            ahead = best if best > -np.inf else np.nan
        update(q, visits, states[step], actions[step], rewards[step], ahead, rule)


@kernel
def trade(
    q: Array,
    visits: Array,
    situations: Records,
    starts: Array,
    rules: Records,
    learning: bool,
    random_ties: bool,
    holdings: Array,
    held: Array,
    actions: Array,
    errors: Array,
) -> None:
    """Act on each day's situations, and only then learn from the rewards that the day revealed.

    Our orders do not move prices, so each step teaches both what buying and what selling earned.
    """
    rule = rules[0]
    for day in range(len(starts) - 1):
        for row in range(starts[day], starts[day + 1]):
            now = situations[row]
            held[row] = holdings[now.symbol]
            actions[row] = _greedy(q, now.state, held[row], now.cost, now.lean)
            if random_ties and q[now.state, BUY] == q[now.state, SELL]:
                actions[row] = now.draw < 0.5
            holdings[now.symbol] = actions[row]
        for row in range(starts[day], starts[day + 1]):
            now = situations[row]
            if learning and now.past_state >= 0:
                after_selling = _ahead(q, now, SELL, _explore(q, now, SELL, now.draw, rule), rule)
                after_buying = _ahead(q, now, BUY, _explore(q, now, BUY, now.draw, rule), rule)
                update(q, visits, now.past_state, SELL, -now.reward, after_selling, rule)
                errors[row] = update(q, visits, now.past_state, BUY, now.reward, after_buying, rule)


@kernel
def rehearse(q: Array, visits: Array, steps: Records, draws: Array, rules: Records) -> float:
    """Make one exploring pass over recorded steps, and return the mean reward earned.

    The steps are in time order within each symbol, and each symbol is one episode.
    """
    rule, action, earned = rules[0], SELL, 0.0
    for index in range(len(steps)):
        step = steps[index]
        if index == 0 or steps[index - 1].symbol != step.symbol:
            action = int(draws[index, 0] < 0.5)
        next_action = _explore(q, step, action, draws[index, 1], rule)
        last = index == len(steps) - 1 or steps[index + 1].symbol != step.symbol
        ahead = np.nan if last else _ahead(q, step, action, next_action, rule)
        reward = step.reward if action == BUY else -step.reward
        update(q, visits, step.past_state, action, reward, ahead, rule)
        action, earned = next_action, earned + reward
    return earned / max(len(steps), 1)


@subroutine
def _greedy(q: Array, state: int, held: int, cost: float, lean: float) -> int:
    """Change sides only if half the gap between the two values pays for the fill."""
    case_for_buying = (q[state, BUY] - q[state, SELL]) / 2 + lean
    if abs(case_for_buying) <= cost:
        return int(held)
    return BUY if case_for_buying > 0 else SELL


@subroutine
def _explore(q: Array, step: Record, held: int, draw: float, rule: Record) -> int:
    """Return the exploring policy's action in the step's next state."""
    if draw < rule.exploration:
        return int(draw < rule.exploration / 2)
    if q[step.next_state, BUY] == q[step.next_state, SELL] and step.cost == 0:
        return int(draw < (1 + rule.exploration) / 2)
    return _greedy(q, step.next_state, held, step.cost, 0.0)


@subroutine
def _ahead(q: Array, step: Record, held: int, next_action: int, rule: Record) -> float:
    """Return the value of reaching the step's next state while holding `held`."""
    stay: float = q[step.next_state, held]
    # Changing sides ends the open trade. Under the other criteria it costs a fill each way.
    change = 0.0 if rule.criterion == BEST_RUNNING else q[step.next_state, 1 - held] - 2 * step.cost
    if rule.on_policy:
        return stay if next_action == held else change
    return max(stay, change)
