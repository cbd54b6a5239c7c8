import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from popgate.construct import Bit, Encoder, Field, Model, Unit, evaluate
from popgate.construct.model import Output, Vote
from popgate.construct.support.wording import percent

SIGN = Model(
    Encoder((Field("v", "integer", 16, True),), (Bit(0, ">=", 0),)),
    (Unit((0,), (1,), 1),),
    "single",
    (Output("low", 1), Output("high", 0, (Vote(0, 2),))),
)


def test_the_figures_of_a_known_table():
    labels = ["low"] * 60 + ["high"] * 10 + ["low"] * 5 + ["high"] * 20 + ["new"] * 5
    result = evaluate(SIGN, pd.DataFrame({"v": np.arange(-70, 30), "label": labels}).sample(frac=1, random_state=0))
    assert result.classes == ("low", "high", "new")
    assert result.confusion.tolist() == [[60, 5, 0], [10, 20, 0], [0, 5, 0]]
    assert (result.accuracy, result.balanced_accuracy) == pytest.approx((0.8, (60 / 65 + 20 / 30) / 3))
    assert result.interval == pytest.approx(tuple(binomtest(80, 100).proportion_ci(method="wilson")))


def test_errors_that_come_in_groups_widen_the_interval():
    device = np.random.default_rng(0).permutation(400) % 10
    table = pd.DataFrame({"v": np.arange(400), "device": device, "label": np.where(device < 3, "low", "high")})
    assert evaluate(SIGN, table).effective_rows == 400
    assert evaluate(SIGN, table, group="device").interval == pytest.approx((0.397, 0.892), abs=1e-3)


@pytest.mark.parametrize("together", [False, True])
def test_an_error_never_narrows_the_interval_of_a_few_groups(together):
    table = pd.DataFrame({"v": np.arange(162), "take": np.arange(162) // 18, "label": "high"})
    wrong, intervals = np.arange(40) if together else np.random.default_rng(0).permutation(162)[:40], []
    for row in wrong:
        intervals.append(evaluate(SIGN, table, group="take").interval)
        table.loc[row, "label"] = "low"
    lows, highs = np.array(intervals).T
    assert lows[0] == pytest.approx(0.701, abs=1e-3) and (np.diff(lows) < 0).all()
    assert (highs - lows >= highs[0] - lows[0]).all()


def test_only_all_is_100_percent_and_only_none_is_0():
    assert [percent(share) for share in (1, 0.999999, 0.5, 1e-9, 0)] == [
        "100.00%",
        "99.99%",
        "50.00%",
        "0.01%",
        "0.00%",
    ]
