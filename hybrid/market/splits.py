"""Days on which prices change unit: splits, recorded or not, and hundredfold errors.

Each day is judged from the bars up to it. Taking a crash for a split would erase a real loss, so
a jump with no record behind it is a split only if the day was otherwise an ordinary one.
"""

import math
import statistics
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from hybrid.market.exchanges import LONGEST_BREAK
from hybrid.market.findings import Findings
from hybrid.market.precision import tick_size
from hybrid.market.quotes import Floats, Mask, Quotes, day_before

JUMP = 1.4  # a close this many times the last, or as many times less, is looked into
_RATIOS = (1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 50)
_REVERSE, _DEEP = 3.5, 7.5  # beyond these, the look of the day can outweigh the match to a ratio
_CLEAR_SPLIT = 1.2  # a smaller one cannot be told from a day's move by the price alone
_LARGE_STEP = 1.1  # a step in Adj Close this large must show in the price too
_MONTH = 21  # bars


class _Cause(Enum):
    RECORDED = auto()
    UNRECORDED = auto()
    WRONG_UNIT = auto()
    UNSURE = auto()
    MARKET = auto()


_WARNINGS = {
    _Cause.UNRECORDED: (
        "the price jumps by a split's ratio in ordinary trading",
        "taken as an unrecorded split, not a gain or loss (--splits stated trades it as it is)",
    ),
    _Cause.WRONG_UNIT: (
        "the price jumps 100-fold or more, a unit error",
        "put back in the unit before, and not taken as a gain or loss",
    ),
    _Cause.UNSURE: (
        "the price jumps like a split, but the evidence is too weak",
        "traded as it is (if it was a split, give its ratio in a Stock Splits column)",
    ),
}


@dataclass(frozen=True, slots=True)
class Splits:
    ratio: Floats  # new shares per old one, for whatever reason prices change unit
    wrong_unit: Mask  # where that reason is an error, and the ratio a power of ten
    suspect: Mask  # where the price jumps like a split that the source does not record
    payout_step: Floats  # the day's change in Adj Close / Close that is left for dividends


def log_distance(one: float, other: float) -> float:
    return abs(math.log(one) - math.log(other))


def usual_volume(quotes: Quotes, at: int) -> float:
    """Return the median volume of the month before a bar, or 0 if the source gives none."""
    recent = quotes.volume[max(at - _MONTH, 0) : at]
    known = recent[np.isfinite(recent)]
    return _median(known)


def find_splits(quotes: Quotes, findings: Findings, *, guess: bool) -> Splits:
    """Return the changes of unit. Without `guess`, only records and unit errors count."""
    fall = day_before(quotes.close) / quotes.close
    step = _adjustment_steps(quotes)
    stated = np.isfinite(quotes.split) & (quotes.split > 0) & (quotes.split != 1)
    stated[:1] = False
    ratio = np.ones(len(quotes))
    causes: dict[int, _Cause] = {}
    unbacked = np.zeros(len(quotes), dtype=bool)
    last_jump = None

    for at in np.flatnonzero(stated | _beyond(fall, JUMP) | _beyond(step, _LARGE_STEP)).tolist():
        if stated[at] and log_distance(step[at], quotes.split[at]) < _size(quotes.split[at]) / 4:
            ratio[at] = quotes.split[at]
            step[at] /= ratio[at]
            continue
        if _beyond(step[at], _LARGE_STEP):
            if log_distance(fall[at], step[at]) < _size(fall[at]):
                if held := _split_in_adjustment(step[at]):
                    ratio[at], step[at] = held, 1
                    causes[at] = _Cause.WRONG_UNIT if _is_unit(held) else _Cause.RECORDED
                continue
            unbacked[at], step[at] = True, 1
        if stated[at] and _shows_in_price(quotes.split[at], fall[at]):
            ratio[at] = quotes.split[at]
        elif _beyond(fall[at], JUMP):
            if last_jump and at - last_jump <= _MONTH and _undoes(fall[at], fall[last_jump]):
                # Mending only one leg of a round trip would turn it into a gain or a loss.
                causes[at], ratio[at] = causes[last_jump], 1 / ratio[last_jump]
                last_jump = None
            else:
                causes[at], ratio[at] = _judge(quotes, at, guess=guess)
                last_jump = at

    def marked(*wanted: _Cause) -> Mask:
        mask = np.zeros(len(quotes), dtype=bool)
        mask[[at for at, cause in causes.items() if cause in wanted]] = True
        return mask

    findings.add(quotes.days[unbacked], "Adj Close jumps but the price does not", "ignored")
    for cause in sorted(_WARNINGS.keys() & causes.values(), key=lambda cause: cause.value):
        findings.add(quotes.days[marked(cause)], *_WARNINGS[cause])
    return Splits(ratio, marked(_Cause.WRONG_UNIT), marked(*_WARNINGS), step)


def _median(values: Floats) -> float:
    return float(statistics.median(values.tolist() or [0]))


def _size(ratio: float) -> float:
    return log_distance(ratio, 1)


def _beyond(ratio: Floats, limit: float) -> Mask:
    return (ratio > limit) | (ratio < 1 / limit)


def _adjustment_steps(quotes: Quotes) -> Floats:
    """Return how Adj Close / Close changed since the last bar that had both."""
    known = np.flatnonzero(np.isfinite(quotes.adj_close) & (quotes.adj_close > 0))
    factor = quotes.adj_close[known] / quotes.close[known]
    step = np.ones(len(quotes))
    step[known[1:]] = factor[1:] / factor[:-1]
    return step


def _split_in_adjustment(step: float) -> float | None:
    """Return the split that Adj Close records, or None for a payout such as a spin-off."""
    size = max(step, 1 / step)
    nearest = min((1.25, *_RATIOS, float(round(size))), key=lambda ratio: abs(ratio - size))
    if log_distance(nearest, size) < 0.002:
        return nearest if step > 1 else 1 / nearest
    return step if step < 1 or step > 10 else None


def _is_unit(ratio: float) -> bool:
    return round(max(ratio, 1 / ratio), 6) in (100, 1_000, 10_000)


def _shows_in_price(split: float, fall: float) -> bool:
    """Tell raw prices from those that the source has already restated for a split."""
    return _size(split) >= _size(_CLEAR_SPLIT) and log_distance(fall, split) < _size(split) / 2


def _undoes(fall: float, earlier_fall: float) -> bool:
    return _size(fall * earlier_fall) < max(0.15, 0.1 * _size(earlier_fall))


def _judge(quotes: Quotes, at: int, *, guess: bool) -> tuple[_Cause, float]:
    """Return why the price jumps, from the look of the day alone, and the split that follows."""
    before, close = float(quotes.close[at - 1]), float(quotes.close[at])
    usual = usual_volume(quotes, at)
    busier = quotes.volume[at] / usual if usual > 0 and quotes.volume[at] > 0 else math.nan
    spread, usual_spread = _spreads(quotes, at)
    # After a halt, any price is possible.
    paused = quotes.days[at] - quotes.days[at - 1] > np.timedelta64(LONGEST_BREAK)

    unit = 10.0 ** round(math.log10(before) - math.log10(close))
    fits_unit = _size(unit) > _size(50) and _size(before / close / unit) < 0.25
    frantic = busier > 5 and spread > 0.4
    opens_jumped = quotes.open[at] > 0 and log_distance(quotes.open[at], before) > _size(unit) / 2
    # Nothing loses 99% overnight: that takes a frantic day, or a halt.
    collapses = (frantic or not fits_unit) if paused else (frantic and not opens_jumped)
    if (fits_unit or _size(unit) > _size(500)) and not (collapses and close < before):
        return _Cause.WRONG_UNIT, unit
    if min(before, close) < 20 * tick_size(quotes.close, np.array([at]))[0]:
        return _Cause.MARKET, 1

    has_open = 0 < quotes.open[at] < math.inf and log_distance(quotes.open[at], close) < _size(3)
    gap = before / float(quotes.open[at]) if has_open else before / close
    # A split multiplies the shares traded by its ratio; a crash or a squeeze, by far more.
    heavy = busier > max(2 * gap, 3)
    wild = spread > min(max(0.06, 2.5 * usual_spread), 0.25)
    ordinary = not (heavy or wild or paused)
    n_witnesses = math.isfinite(busier) + math.isfinite(spread)
    # Reverse splits fall on wild days, but no news quadruples a price on ordinary volume.
    rises_unbought = gap < 1 / _REVERSE and busier < 2
    if guess and (rises_unbought or (ordinary and n_witnesses == 2 and _size(gap) > _size(_DEEP))):
        return _Cause.UNRECORDED, _likeliest_split(gap)
    if guess and ordinary and (ratio := _split_near(gap, n_witnesses)):
        return _Cause.UNRECORDED, ratio
    # A crash is heavy and wide, but few are so deep that they need not be pointed out.
    notable = 2.8 if heavy and not spread <= usual_spread else 1.8
    doubtful = _size(gap) > _size(notable) or (ordinary and _split_near(gap, n_witnesses=2))
    return _Cause.UNSURE if doubtful else _Cause.MARKET, 1


def _likeliest_split(gap: float) -> float:
    """Return a usual ratio if one is within a lively night's move, else a whole number."""
    size = max(gap, 1 / gap)
    usual = min(_RATIOS, key=lambda ratio: log_distance(ratio, size))
    ratio = usual if log_distance(usual, size) < 0.08 else round(size)
    return ratio if gap > 1 else 1 / ratio


def _spreads(quotes: Quotes, at: int) -> tuple[float, float]:
    """Return the day's log range, or NaN if it has none, and the median of the month before."""
    month = slice(max(at - _MONTH, 0), at + 1)
    high, low = quotes.high[month], quotes.low[month]
    ranged = np.isfinite(high) & (high > low) & (low > 0)
    spreads = np.log(high[ranged] / low[ranged])
    earlier = spreads[:-1] if ranged[-1] else spreads
    return float(spreads[-1]) if ranged[-1] else math.nan, _median(earlier)


def _split_near(gap: float, n_witnesses: int) -> float | None:
    """Return the usual split ratio that the gap matches.

    The witnesses are the day's volume and range. With fewer, the match must be closer, and the
    ratio further from what real crashes do.
    """
    size = max(gap, 1 / gap)
    ratios = _RATIOS if gap > 1 else (*_RATIOS, round(size))  # reverse splits come in any size
    nearest = min(ratios, key=lambda ratio: log_distance(ratio, size))
    smallest, tolerance = ((4, 0.03), (2, 0.03), (1.5, 0.05))[n_witnesses]
    if nearest < smallest or log_distance(nearest, size) > tolerance * min(nearest - 1, 1):
        return None
    return nearest if gap > 1 else 1 / nearest
