"""Mixing the members by how their past forecasts turned out (non-negative stacking).

The weights need not sum to one, so when no member has a record the forecast shrinks to the mean.
"""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Record, Records, kernel, record_type, subroutine, summing_kernel
from hybrid.config import Settings
from hybrid.forecast.ensemble import N_TARGETS
from hybrid.forecast.lapack import ssyrk
from hybrid.forecast.schedule import Schedule

MIXED = record_type(
    ("mean", "f4"),  # of the target so far
    ("excess", "f4"),  # the forecast, less that mean
    ("agreement", "f4"),  # the share of the members' weight that votes up
    ("record", "f4"),  # the IC of the mix's past forecasts less two standard errors, or 0
)
_TOTALS = record_type(
    *(
        (name, "f8")
        for name in ("days", "target", "mean", "score", "score_variance", "rows", "square")
    )
)
_LOWER, _TRANSPOSED = ord("L"), ord("T")
_HEAVIEST = 3.0  # a young member's forecasts are tiny, and a weight fitted to them would not last
_SWEEPS = 20  # of coordinate descent; each solve starts from the last one's weights


@dataclass(slots=True)
class Mix:
    """The first axis of every array is the target."""

    products: Array  # of the members' forecasts with each other
    scores: Array  # of each member's forecasts with the outcomes
    score_variances: Array
    weights: Array
    totals: Records

    @classmethod
    def new(cls, n_members: int, settings: Settings) -> "Mix":
        shape = (N_TARGETS, n_members)
        weights = np.full(shape, 1 / n_members if settings.mixing == "mean" else 0.0)
        products = np.zeros((*shape, n_members))
        totals = np.zeros(N_TARGETS, _TOTALS)
        return cls(products, np.zeros(shape), np.zeros(shape), weights, totals)

    def walk_forward(
        self,
        forecasts: Array,
        targets: Array,
        ticks: Array,
        schedule: Schedule,
        settings: Settings,
        mixed: Records,
        pool: Executor,
    ) -> None:
        """Fill the scheduled rows of `mixed`, (targets, rows), learning on the way."""
        evidence = (settings.close_evidence, settings.trade_evidence, 0.0)
        prior_mean = (settings.prior_drift, settings.prior_drift, 0.0)
        prior_days = (settings.prior_days, settings.prior_days, 21.0)

        def walk(target: int) -> None:
            _walk_forward(
                forecasts,
                target,
                targets,
                ticks,
                schedule.forecast_edges,
                schedule.lessons,
                schedule.lesson_edges,
                settings.decay_per_block(settings.mix_memory),
                evidence[target],
                settings.mix_ridge,
                prior_mean[target],
                prior_days[target],
                settings.mixing == "stack",
                self.products[target],
                self.scores[target],
                self.score_variances[target],
                self.weights[target],
                self.totals[target:],
                mixed[target],
            )

        list(pool.map(walk, range(N_TARGETS)))


@kernel
def _walk_forward(
    forecasts: Array,
    target: int,
    targets: Array,
    ticks: Array,
    forecast_edges: Array,
    lessons: Array,
    lesson_edges: Array,
    decay: float,
    evidence: float,
    ridge: float,
    prior_mean: float,
    prior_days: float,
    stacking: bool,
    products: Array,
    scores: Array,
    score_variances: Array,
    weights: Array,
    all_totals: Records,
    mixed: Records,
) -> None:
    totals, n_members = all_totals[0], len(weights)
    for block in range(len(forecast_edges) - 1):
        totals.mean = (totals.target + prior_mean * prior_days) / (totals.days + prior_days)
        first, stop = forecast_edges[block], forecast_edges[block + 1]
        _blend(forecasts, target, weights, totals, stacking, first, stop, mixed)
        learned = lessons[lesson_edges[block] : lesson_edges[block + 1]]
        if len(learned) == 0:
            continue
        past = np.empty((n_members, len(learned)), np.float32)
        for member in range(n_members):
            source, row = forecasts[member, target], past[member]
            for index in range(len(learned)):
                row[index] = source[np.uintp(learned[index])]
        _add_products(products, past, decay)
        _add_scores(
            past, targets, target, ticks, learned, mixed, decay, scores, score_variances, totals
        )
        if stacking:
            _stack(products, scores, score_variances, evidence, ridge, weights)


@subroutine
def _blend(
    forecasts: Array,
    target: int,
    weights: Array,
    totals: Record,
    stacking: bool,
    first: int,
    stop: int,
    mixed: Records,
) -> None:
    excess, votes = np.zeros(stop - first), np.zeros(stop - first)
    total_weight = 0.0
    # Under a plain mean a member votes on the direction itself, not on beating the mean.
    neutral = 0.0 if stacking else -totals.mean
    for member in range(len(weights)):
        weight, source = weights[member], forecasts[member, target, first:stop]
        if weight > 0:
            total_weight += weight
            for index in range(len(source)):
                excess[index] += weight * source[index]
                votes[index] += weight if source[index] > neutral else 0.0
    proven = totals.score - 2 * math.sqrt(totals.score_variance)
    record = proven / math.sqrt(totals.square * totals.rows) if proven > 0 else 0.0
    for index in range(stop - first):
        row = mixed[first + index]
        row.mean, row.excess, row.record = totals.mean, excess[index], record
        row.agreement = votes[index] / total_weight if total_weight > 0 else 0.5


@subroutine
def _add_products(products: Array, past: Array, decay: float) -> None:
    added = np.empty(products.shape, np.float32)
    letters = np.array([_LOWER, _TRANSPOSED], np.uint8)
    sizes = np.array([past.shape[0], past.shape[1]], np.int32)
    factors = np.array([1, 0], np.float32)
    n, k = sizes[0:].ctypes, sizes[1:].ctypes
    uplo, trans = letters[0:].ctypes, letters[1:].ctypes
    ssyrk(uplo, trans, n, k, factors.ctypes, past.ctypes, k, factors[1:].ctypes, added.ctypes, n)
    for i in range(len(products)):
        for j in range(i, len(products)):
            products[i, j] = products[j, i] = decay * products[i, j] + added[i, j]


@summing_kernel
def _add_scores(
    past: Array,
    targets: Array,
    target: int,
    ticks: Array,
    learned: Array,
    mixed: Records,
    decay: float,
    scores: Array,
    score_variances: Array,
    totals: Record,
) -> None:
    """Score forecasts a day at a time: symbols move together, so their rows are not independent."""
    for member in range(len(scores)):
        scores[member] *= decay
        score_variances[member] *= decay**2
    totals.days, totals.target = decay * totals.days, decay * totals.target
    totals.score, totals.score_variance = decay * totals.score, decay**2 * totals.score_variance
    totals.rows, totals.square = decay * totals.rows + len(learned), decay * totals.square
    surprises = np.empty(len(learned), np.float32)
    first = 0
    while first < len(learned):
        stop, outcome, mix_score = first, 0.0, 0.0
        while stop < len(learned) and ticks[learned[stop]] == ticks[learned[first]]:
            row = learned[stop]
            surprises[stop] = targets[row, target] - mixed[row].mean
            outcome += targets[row, target]
            mix_score += surprises[stop] * mixed[row].excess
            totals.square += float(mixed[row].excess) ** 2
            stop += 1
        totals.days += 1
        totals.target += outcome / (stop - first)
        totals.score += mix_score
        totals.score_variance += mix_score**2
        for member in range(len(scores)):
            score = np.float32(0)
            for index in range(np.uintp(first), np.uintp(stop)):
                score += past[member, index] * surprises[index]
            scores[member] += score
            score_variances[member] += score**2
        first = stop


@summing_kernel
def _stack(
    products: Array,
    scores: Array,
    score_variances: Array,
    evidence: float,
    ridge: float,
    weights: Array,
) -> None:
    """Solve non-negative least squares, with each score first shrunk for its own noise.

    A member whose score is under `evidence` standard errors gets no weight (James and Stein).
    """
    for _ in range(_SWEEPS):
        for member in range(len(weights)):
            score, size = scores[member], products[member, member]
            if score <= 0 or size <= 0:
                weights[member] = 0.0
                continue
            unexplained = score - evidence**2 * score_variances[member] / score
            for other in range(len(weights)):
                unexplained -= products[member, other] * weights[other]
            unexplained += size * weights[member]
            stiffness = size + ridge * score_variances[member] / size
            weights[member] = min(max(unexplained / stiffness, 0.0), _HEAVIEST)
