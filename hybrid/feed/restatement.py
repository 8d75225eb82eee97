"""How a source's past differs from the past that was learned and booked.

Both are first put in the unit of their own last bar, so that raw prices with a split and prices
restated for it compare equal. What remains is the ratio of the closes, day by day:

    4 4 4 4 4   the past was rescaled: a split, or a dividend folded into the prices
    1 1 x 1 1   a bar was revised
    1 1 1 x x   so were these, because a restatement reaches back to the oldest bar
    4 4 4 1 1   a split or a folded dividend was posted late
"""

from dataclasses import dataclass, field

import numpy as np

from hybrid.compiled import Array, Records
from hybrid.market.findings import Findings
from hybrid.market.precision import tick_size
from hybrid.market.splits import JUMP

_WOBBLE = 2e-6  # Yahoo works out adjusted prices afresh for each reply, in single precision
_LEAST_SPLIT = 1.2  # a smaller rescaling that is posted late is paid as a dividend
_SAME_DIVIDEND = 0.02  # amounts this close are one dividend, rounded differently
_OTHER_RETURNS = 0.005  # the usual difference in a day's return that marks another security
_OTHER_SHARE = 0.3  # or, for a calm one, this share of its usual return
_THEY_STAND = "booked days stand"
EX_DATE_SLIP = 5  # bars by which a source may move a dividend


@dataclass(frozen=True, slots=True)
class LateAction:
    """A dividend or split that was not known on its day. Amounts are per share as booked."""

    day: int
    close_before: float
    dividend: float = 0.0
    split: float = 1.0


@dataclass(frozen=True, slots=True)
class Restatement:
    unit: float = 1.0  # the source's shares per booked share
    volume_unit: float = 1.0  # the source's past volumes over those that were learned
    late: list[LateAction] = field(default_factory=list)
    # Dividends that were paid and that the source no longer states, by day and in that day's unit.
    credits: dict[int, float] = field(default_factory=dict)
    recent_credit: float = 0.0  # of the last few bars, per share of the source's last
    other_security: bool = False


def compare(booked: Records, stated: Records, findings: Findings) -> Restatement:
    """Compare one symbol's `Seen.bars` with its source's bars from those days to the last done."""
    old, (new, later_splits) = _in_last_unit(booked)[0], _in_last_unit(stated)
    days, in_old, in_new = np.intersect1d(old["day"], new["day"], return_indices=True)
    if not len(days):
        return Restatement()
    _note_other_days(old["day"], new["day"], findings)
    then, now = old[in_old], new[in_new]
    ratios = then["close"] / now["close"]
    noise = _WOBBLE + _rounding(booked["close"][in_old]) + _rounding(stated["close"][in_new])
    unit = _unit(ratios, noise, then["open"][-1] / now["open"][-1])
    rescaled = _rescaled_late(ratios, ratios / unit, noise)
    _note_revisions(then, now, unit, rescaled, noise, findings)

    late, unpaid = [], _unpaid(old, new, unit)
    if rescaled:
        row, before = in_new[rescaled], then["close"][rescaled - 1]
        factor = ratios[rescaled - 1] / unit
        unpaid[:row] = 0.0  # earlier dividends may have been folded in, or out, as well
        if _differ(factor, 1.0, _LEAST_SPLIT - 1):
            late.append(LateAction(int(days[rescaled]), before, split=factor))
            findings.add(_dates(days[[rescaled]]), "a split was posted late", "made good now")
        else:
            unpaid[row] += before * (1 - 1 / factor)
        unpaid[np.abs(unpaid) <= 2 * noise.max() * before] = 0.0
        if unpaid[row] < 0:
            findings.add(_dates(days[:rescaled]), "the source revised its prices", _THEY_STAND)
    credits = {
        int(new["day"][row]): -unpaid[row] / unit * later_splits[row]
        for row in np.flatnonzero(unpaid < 0)
    }
    return Restatement(
        unit=unit,
        volume_unit=_volume_unit(then["volume"], now["volume"]),
        late=late + _late_dividends(old, new["day"], unpaid, findings),
        credits=credits,
        recent_credit=max(-unpaid[-EX_DATE_SLIP:].sum(), 0.0) / unit,
        other_security=_is_other_security(then["close"], ratios, noise),
    )


def _in_last_unit(bars: Records) -> tuple[Records, Array]:
    """Return the bars as if restated for their own splits, and what each was divided by."""
    later_splits = np.append(np.cumprod(bars["split"][:0:-1])[::-1], 1.0)[: len(bars)]
    bars = bars.copy()
    for price in ("open", "close", "dividend"):
        bars[price] /= later_splits
    bars["volume"] *= later_splits
    return bars, later_splits


def _rounding(closes: Array) -> Array:
    """Return the share of each close by which its last decimal place may be off."""
    share: Array = tick_size(closes, np.array([len(closes) - 1]))[0] / 2 / closes
    return share


def _differ(one: Array, other: Array | float, slack: Array | float) -> Array:
    differs: Array = np.abs(np.log(one / other)) > np.log1p(slack)
    return differs


def _unit(ratios: Array, noise: Array, open_ratio: float) -> float:
    """Return the factor by which the last close was rescaled, as opposed to revised."""
    last, usual = ratios[-1], np.quantile(ratios[-3:], 0.5, method="lower")
    unchanged = ~_differ(ratios, 1.0, _WOBBLE)
    if unchanged[-1]:
        return 1.0
    if len(ratios) < 3:
        usual = ratios[0]
    is_jump = _differ(usual, 1.0, JUMP - 1)
    if len(ratios) == 1 and _differ(last, open_ratio, 2 * noise[-1]) and not is_jump:
        return 1.0
    # A source may restate only its last bars for a split, and its next bars then follow those.
    if 2 * unchanged[: max(len(ratios) // 4, 1)].sum() > len(ratios) // 4 and not is_jump:
        return 1.0
    unit = usual if _differ(last, usual, 2 * noise[-1]) else last
    if not _differ(unit, 1.0, _WOBBLE):
        return 1.0
    # Splits have round ratios, which rounded prices would otherwise blur.
    size = max(unit, 1 / unit)
    plain = round(size * 2) / 2
    if plain > 1 and not _differ(size, plain, noise[-1]):
        return float(plain if unit > 1 else 1 / plain)
    return float(unit)


def _volume_unit(then: Array, now: Array) -> float:
    both = (then > 0) & (now > 0)
    return float(np.median(now[both] / then[both])) if both.any() else 1.0


def _is_other_security(closes: Array, ratios: Array, noise: Array) -> bool:
    if len(ratios) < 10 or not _differ(ratios[-1], 1.0, _WOBBLE):
        return False
    limit = min(_OTHER_RETURNS, _OTHER_SHARE * np.median(np.abs(np.diff(np.log(closes)))))
    return bool(np.median(np.abs(np.diff(np.log(ratios))) - 2 * noise[1:]) > limit)


def _rescaled_late(ratios: Array, left: Array, noise: Array) -> int:
    """Return how many of the oldest bars, if any, were rescaled while the later ones were not."""
    count = int(np.argmin(_differ(left, 1.0, 2 * noise)))
    if count < 2 or not _differ(ratios[:count], 1.0, _WOBBLE).all():
        return 0
    return 0 if _differ(left[count - 1], left[count - 2], 2 * noise[count - 1]) else count


def _unpaid(old: Records, new: Records, unit: float) -> Array:
    """Return for each of the source's bars its dividend less what was paid, per booked share."""
    old = old[old["day"] >= new["day"][0]]
    rows = np.searchsorted(new["day"], old["day"]).clip(max=len(new) - 1)  # if a bar was withdrawn
    paid = np.bincount(rows, old["dividend"], minlength=len(new))
    unpaid = new["dividend"] * unit - paid
    # A dividend that is worked out from rounded prices moves a little with each restatement.
    blur = _SAME_DIVIDEND * paid + 4 * _rounding(new["close"]) * new["close"] * unit
    return np.where((paid > 0) & (new["dividend"] > 0) & (np.abs(unpaid) <= blur), 0.0, unpaid)


def _late_dividends(
    old: Records, days: Array, unpaid: Array, findings: Findings
) -> list[LateAction]:
    late, booked_row = [], np.searchsorted(old["day"], days)
    for row in np.flatnonzero((unpaid > 0) & (days > old["day"][0])):
        # One that was paid a few booked bars off has only moved, however long a hole lay between.
        nearby = unpaid[np.abs(booked_row - booked_row[row]) <= EX_DATE_SLIP]
        owed = unpaid[row] + nearby[nearby < 0].sum()
        if owed > _SAME_DIVIDEND * unpaid[row]:
            before = old["close"][old["day"] < days[row]][-1]
            late.append(LateAction(int(days[row]), before, dividend=owed))
            findings.add(_dates(days[[row]]), "a dividend was posted late", "paid now")
    return late


def _note_revisions(
    then: Records, now: Records, unit: float, rescaled: int, noise: Array, findings: Findings
) -> None:
    if rescaled:  # the older bars may have been rescaled in several steps
        then, now, noise = then[rescaled:], now[rescaled:], noise[rescaled:]
    # Rounding explains a difference only between prices that were rounded in different units.
    same_units = unit == 1 and (then["split"] == now["split"]).all()
    slack = _WOBBLE if same_units else 2 * noise
    opens, closes = (_differ(then[price], now[price] * unit, slack) for price in ("open", "close"))
    revised = _dates(then["day"][opens | closes])
    findings.add(revised, "the source revised its prices", _THEY_STAND)


def _note_other_days(old: Array, new: Array, findings: Findings) -> None:
    added, gone = np.setdiff1d(new[new > old[0]], old), np.setdiff1d(old[old > new[0]], new)
    findings.add(_dates(added), "a bar came too late", _THEY_STAND)
    findings.add(_dates(gone), "the source withdrew its bar", _THEY_STAND)


def _dates(days: Array) -> Array:
    return days.astype("M8[D]")
