"""The members' extreme learning machines, walked forward side by side."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import THREADS, Array
from hybrid.config import Settings
from hybrid.forecast import elm
from hybrid.forecast.features import INPUT_NAMES
from hybrid.forecast.members import choose_members, extra_input
from hybrid.forecast.schedule import Schedule

CLOSE, TRADE, VARIANCE = range(3)  # the targets, which share each member's hidden layer
N_TARGETS = 3


@dataclass(slots=True)
class Ensemble:
    """The first axis of every array is the member."""

    seen: Array  # the columns of the inputs that it sees, padded with -1
    weights: Array
    biases: Array
    ridge: Array
    decay: Array  # of its sums, per block
    sums: Array
    output: Array

    @classmethod
    def new(cls, settings: Settings) -> "Ensemble":
        members, n_hidden = choose_members(settings), settings.hidden
        columns = [*INPUT_NAMES, *map(extra_input, settings.extra_inputs)]
        widest = max(len(member.inputs) for member in members)
        width = n_hidden + 1 + N_TARGETS
        ensemble = cls(
            seen=np.full((len(members), widest), -1, np.int64),
            weights=np.zeros((len(members), widest, n_hidden), np.float32),
            biases=np.zeros((len(members), n_hidden), np.float32),
            # In proportion to the nodes, so that more of them do not loosen the fit.
            ridge=np.array([settings.ridge * n_hidden * member.stiffness for member in members]),
            decay=np.zeros(len(members)),
            sums=np.zeros((len(members), width, width)),
            output=np.zeros((len(members), N_TARGETS, n_hidden + 1), np.float32),
        )
        for index, member in enumerate(members):
            random = np.random.default_rng([settings.seed, index])
            n_inputs = len(member.inputs)
            directions = random.standard_normal((n_inputs, n_hidden))
            directions /= np.linalg.norm(directions, axis=0)
            ensemble.seen[index, :n_inputs] = [columns.index(name) for name in member.inputs]
            ensemble.weights[index, :n_inputs] = member.gain * directions
            ensemble.biases[index] = member.gain * random.uniform(-1.7, 1.7, n_hidden)
            memory = settings.short_memory if member.forgetful else settings.memory
            ensemble.decay[index] = settings.decay_per_block(memory)
        return ensemble

    def walk_forward(
        self,
        inputs: Array,
        targets: Array,
        schedule: Schedule,
        settings: Settings,
        forecasts: Array,
        pool: Executor,
    ) -> None:
        """Fill the scheduled rows of `forecasts`, (members, targets, rows), learning on the way."""

        def walk_share(thread: int) -> None:
            nodes = np.zeros((len(inputs), self.sums.shape[1]), np.float32)
            for member in range(thread, len(self.seen), THREADS):
                seen = self.seen[member][self.seen[member] >= 0]
                elm.project(inputs, seen, self.weights[member], self.biases[member], nodes)
                elm.walk_forward(
                    elm.activate(nodes, settings.activation),
                    targets,
                    schedule.forecast_edges,
                    schedule.lessons,
                    schedule.lesson_edges,
                    self.decay[member],
                    self.ridge[member],
                    self.sums[member],
                    self.output[member],
                    forecasts[member],
                )

        list(pool.map(walk_share, range(min(THREADS, len(self.seen)))))
