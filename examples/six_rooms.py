"""Find the way out of a house of five rooms. Room 5 is outside, and entering it earns 100."""

import numpy as np

from hybrid import MaxQLearning, QLearning

DOORS = [(0, 4), (1, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 5)]
OUTSIDE = 5

legal = np.zeros((6, 6), bool)  # an action is the room to go to
for one, other in DOORS:
    legal[one, other] = legal[other, one] = True

for kind in (QLearning, MaxQLearning):
    agent = kind(6, 6, discount=0.8, exploration=1.0, legal=legal)
    room = 2
    for _ in range(20_000):
        next_room = agent.choose(room)
        agent.learn(room, next_room, 100 if next_room == OUTSIDE else 0, next_room)
        room = next_room

    path = [2]
    while path[-1] != OUTSIDE:
        path.append(agent.choose(path[-1], explore=False))
    print(f"{kind.__name__} leaves by {path}")
    print(agent.q_table.to_string(float_format="{:.0f}".format, na_rep="-"), end="\n\n")
