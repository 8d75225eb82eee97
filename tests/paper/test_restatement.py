import numpy as np
import pytest

import hybrid
from tests.paper.desk import (
    DAYS,
    EX_DATE,
    HOLDING,
    PRICES,
    RESTLESS,
    SMALL,
    START,
    Desk,
    adjusted,
    assert_alike,
    assert_explained,
    assert_same,
    day,
    frames,
    open_desk,
    restated,
    with_split,
)


def dividend_of(frame):
    return 0.006 * frame["Close"].iloc[EX_DATE - 1]


def without_dividend(frame):
    """Return the frame as a source has it that has not heard of the last dividend."""
    frame = frame.copy()
    frame.loc[: DAYS[EX_DATE - 1], "Adj Close"] /= 1 - 0.006
    return frame


def test_ten_shares_at_500_become_forty_at_125_once(tmp_path):
    frame = frames(1, dividends=False)["S00"]
    frame[[*PRICES, "Adj Close"]] *= 500 / frame["Close"].iloc[151]
    frame.loc[DAYS[151:154], [*PRICES, "Adj Close"]] = 500.0
    desk = open_desk(tmp_path, {"S00": frame}, cash=5000, cost_bps=0, **HOLDING)
    assert desk.run(151).status["positions"] == {"S00": 10}
    for number in (151, 152, 152, 153):
        status = desk.run(number, S00=restated(frame, 4)).status
        assert status["equity"] == 5000
    assert (status["positions"], status["closes"]) == ({"S00": 40}, {"S00": 125})
    assert list(desk.events("split")["shares"]) == [30]


@pytest.mark.parametrize("ratio", [4, 0.1, 1.05])
@pytest.mark.parametrize("settings", [{}, {"allow_short": True, **RESTLESS}], ids=["long", "short"])
def test_restated_split_agrees_with_the_backtest_on_the_new_prices(tmp_path, ratio, settings):
    desk = open_desk(tmp_path, **settings)
    desk.step(158)
    desk.publish(S01=restated(desk.prices["S01"], ratio))
    for number in (161, 162, 199):
        assert desk.step(number).notes == []
    assert_alike(desk.account.result(), desk.backtest())
    assert_explained(desk.account)


def test_split_in_prices_rounded_to_cents_keeps_its_ratio(tmp_path):
    prices = {name: frame.round(2) for name, frame in frames(dividends=False).items()}
    desk = open_desk(tmp_path, prices, **HOLDING)
    held = desk.step(158).status["positions"]["S01"]
    step = desk.run(159, S01=restated(prices["S01"], 3).round(2))
    assert (step.status["positions"]["S01"], step.notes) == (pytest.approx(3 * held), [])


def test_dividends_folded_into_the_past_count_once(tmp_path):
    raw = frames()
    desk = Desk(tmp_path, {name: adjusted(frame[:EX_DATE]) for name, frame in raw.items()})
    desk.publish()
    desk.open(**RESTLESS).step(EX_DATE - 1)
    desk.prices = {name: adjusted(frame) for name, frame in raw.items()}
    assert desk.run(EX_DATE).notes == desk.run(199).notes == []
    assert_alike(desk.account.result(), desk.backtest())


@pytest.mark.parametrize("order", ["raw restated raw", "restated raw restated"])
def test_source_may_switch_between_raw_and_restated_prices(tmp_path, order):
    desk = open_desk(tmp_path, **HOLDING)
    frame = desk.prices["S01"]
    forms = {"raw": with_split(frame, 155, 4), "restated": restated(frame, 4)}
    desk.step(154)
    for number, form in zip((155, 156, 170), order.split(), strict=True):
        assert desk.run(number, S01=forms[form]).notes == []
    assert len(desk.events("split")) == 1
    assert_alike(desk.account.result(), desk.backtest(170))


def test_source_may_switch_between_cash_and_folded_dividends(tmp_path):
    desk = open_desk(tmp_path, **HOLDING)
    desk.step(168)
    desk.run(169, S01=adjusted(desk.prices["S01"]))
    desk.run(170)
    assert_alike(desk.account.result(), desk.backtest(170))


def test_short_window_shows_a_restated_split(tmp_path):
    desk = open_desk(tmp_path, **RESTLESS)
    desk.step(158)
    new = desk.prices | {"S01": restated(desk.prices["S01"], 4)}
    for first, stop in ((158, 160), (157, 168)):
        assert desk.account.step({name: new[name][first:stop] for name in new}).notes == []
    assert_alike(desk.account.result(), desk.backtest(167, new))


@pytest.mark.parametrize("rows", [[158], [155], [154, 155], [156, 157, 158]])
def test_revised_bars_are_reported_once_and_rewrite_nothing(tmp_path, rows):
    desk = open_desk(tmp_path, **HOLDING)
    expected = desk.backtest(160)
    desk.step(158)
    revised = desk.prices["S01"].copy()
    revised.loc[DAYS[rows], [*PRICES, "Adj Close"]] *= 1.02
    (note,) = desk.run(159, S01=revised).notes
    assert all(word in note for word in ("S01", "revised", day(rows[0]), day(rows[-1])))
    assert desk.run(160, S01=revised).notes == []
    assert_same(desk.account.result(), expected)
    assert any(note in warning for warning in desk.account.result().warnings)


def test_split_and_revised_last_bar_at_once(tmp_path):
    desk = open_desk(tmp_path, **HOLDING)
    expected = desk.backtest(160)
    desk.step(158)
    new = restated(desk.prices["S01"], 4)
    new.loc[DAYS[158], ["Close", "Adj Close"]] *= 1.01
    assert "revised" in desk.run(160, S01=new).notes[0]
    assert_alike(desk.account.result(), expected)


def test_late_bar_is_reported_and_its_split_and_dividend_still_count(tmp_path):
    prices = frames()
    prices["S01"] = with_split(prices["S01"], 165, 2)
    desk = open_desk(tmp_path, prices, **HOLDING)
    held = desk.run(170, S01=prices["S01"][:164]).status["positions"]["S01"]
    booked = desk.account.result().equity
    step = desk.run(171)
    assert f"too late on 7 days from {day(164)}" in step.notes[0]
    assert step.status["positions"]["S01"] == 2 * held
    paid = [event["cash"] for event in step.events if event["kind"] == "dividend"]
    assert paid == [pytest.approx(2 * held * dividend_of(prices["S01"]))]
    assert desk.account.result().equity[:-1].equals(booked)


@pytest.mark.parametrize("form", [lambda frame: frame, adjusted], ids=["cash", "folded"])
@pytest.mark.parametrize("seen_until", [EX_DATE, EX_DATE + 4])
def test_late_dividend_is_paid_once_when_first_seen(tmp_path, form, seen_until):
    frame = frames()["S01"]
    desk = open_desk(tmp_path, {"S01": form(without_dividend(frame))}, **HOLDING)
    held = desk.step(seen_until).status["positions"]["S01"]
    assert "dividend was posted late" in desk.run(seen_until + 1, S01=form(frame)).notes[0]
    desk.run(seen_until + 2)  # the source loses it again
    desk.run(seen_until + 3, S01=form(frame))
    paid = desk.events("dividend")
    assert list(paid["date"]) == [DAYS[seen_until + 1]]
    assert list(paid["cash"]) == [pytest.approx(held * dividend_of(frame))]
    last = desk.account.result().equity.iloc[-1]
    assert last["always_long"] == last["equity"] == pytest.approx(last["benchmark"], rel=5e-4)
    assert_explained(desk.account)


def test_late_dividend_goes_to_the_shares_held_on_its_day(tmp_path):
    frame = frames()["S01"]
    desk = open_desk(tmp_path, {"S01": without_dividend(frame)}, **HOLDING)
    held = desk.step(EX_DATE).status["positions"]["S01"]
    desk.account.deposit(100_000)
    assert desk.step(168).status["positions"]["S01"] > 1.8 * held
    desk.run(169, S01=restated(frame, 4))
    assert list(desk.events("dividend")["cash"]) == [pytest.approx(held * dividend_of(frame))]


@pytest.mark.parametrize("seen_until", [EX_DATE, EX_DATE + 3])
def test_dividend_that_the_source_moves_is_not_paid_again(tmp_path, seen_until):
    frame = frames()["S01"]
    desk = open_desk(tmp_path, {"S01": frame}, **HOLDING)
    desk.step(seen_until)
    moved = frame.copy()
    moved.loc[DAYS[EX_DATE], "Adj Close"] *= 1 - 0.006
    desk.run(171, S01=moved)
    desk.run(172, S01=moved)
    paid = desk.events("dividend")["cash"]
    assert paid.sum() == pytest.approx(paid.iloc[0], rel=0.05)


def test_split_that_was_booked_as_a_crash_is_made_good(tmp_path):
    frame = frames(dividends=False)["S01"]
    missed = with_split(frame, 155, 2, recorded=False)
    desk = open_desk(tmp_path, {"S01": missed}, splits="stated", **HOLDING)
    held = desk.step(157).status["positions"]["S01"]
    step = desk.run(158, S01=restated(frame, 2))
    assert "split was posted late" in step.notes[0]
    assert step.status["positions"]["S01"] == pytest.approx(2 * held)


def test_another_securitys_prices_hold_the_job(tmp_path):
    desk = open_desk(tmp_path, **HOLDING)
    step = desk.run(155, S01=frames(seed=5)["S01"])
    assert ("another security" in step.waiting["S01"], step.booked) == (True, [])


def test_a_calm_lookalike_is_another_security_too(tmp_path):
    calm = {name: frame[["Close"]] ** 0.3 for name, frame in frames().items()}
    step = open_desk(tmp_path, calm, **HOLDING).run(155, S01=calm["S00"])
    assert "another security" in step.waiting["S01"]


@pytest.mark.parametrize("hole", [1, 7, 15])
def test_a_dividend_in_bars_that_come_late_is_paid_once(tmp_path, hole):
    desk = open_desk(tmp_path, frames(1), **HOLDING)
    desk.run(EX_DATE + hole + 1, S00=desk.prices["S00"].drop(DAYS[EX_DATE : EX_DATE + hole]))
    desk.run(EX_DATE + hole + 3)
    assert len(desk.events("dividend")) == 1


def test_predict_follows_a_restated_past_and_changes_nothing(tmp_path):
    prices = frames()
    model = hybrid.train(prices, end=day(START), **SMALL, **RESTLESS)
    new = prices | {"S01": restated(prices["S01"], 4)}
    found = model.predict(new, as_of=day(152))
    expected = hybrid.train(new, end=day(152), **SMALL, **RESTLESS).predict()
    for column in ("forecast_close", "forecast_volatility", "weight"):
        np.testing.assert_allclose(found[column], expected[column], rtol=1e-6)
    assert model.predict(new, as_of=day(152)).equals(found)
    with pytest.raises(hybrid.InputError, match="the model knows S00"):
        model.predict({"other": prices["S00"]})
