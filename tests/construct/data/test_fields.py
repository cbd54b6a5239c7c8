"""How values reach the port: widths, scales, saturation, missing values and exact whole numbers."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from popgate.construct import Bit, InputError, TrainOptions, load_dataset, make_dataset, predict, to_ports, train
from popgate.construct.model.rules import describe_bit


def fit(values, declared=None):
    return make_dataset({"x": values}, np.arange(len(values)) % 2, fields=declared and {"x": declared})


def carried(data, values):
    return to_ports(data, {"x": values})[:, 0].tolist()


@pytest.mark.parametrize(
    ("low", "high", "width", "signed"),
    [(0, 0, 1, False), (0, 1, 1, False), (3, 255, 8, False), (0, 256, 9, False), (-16, 15, 5, True), (-1, 0, 1, True),
     (-17, -3, 6, True), (-1, 16, 6, True), (0, 2**63 - 1, 63, False), (-(2**63), 2**63 - 1, 64, True)],
)  # fmt: skip
def test_whole_numbers_reach_the_narrowest_field_unchanged(low, high, width, signed):
    data = fit([low, high])
    assert (data.fields[0].kind, data.fields[0].width, data.fields[0].signed) == ("integer", width, signed)
    assert data.ports[:, 0].tolist() == carried(data, [str(low), f"{high}.0"]) == [low, high]


def test_only_plus_and_minus_one_shrink_to_a_bit():
    data = fit([-1, 1, 1])
    assert (data.fields[0].kind, data.fields[0].width) == ("sign", 1)
    assert carried(data, [-1, 1, -7, 7, None]) == [0, 1, 0, 1, 1]
    assert fit([-1, 0, 1]).ports[:, 0].tolist() == [-1, 0, 1]
    assert fit([-1, 1], "s4").ports[:, 0].tolist() == [-1, 1]


def test_out_of_range_saturates_and_never_wraps(caplog):
    caplog.set_level("INFO", "popgate")
    data = fit(np.arange(101))
    assert carried(data, [-1, 300, np.nan, np.inf, -np.inf, 1e300, 6.5, 7.5]) == [0, 127, 50, 127, 0, 127, 6, 8]
    assert "5 value(s) in 'x' lie outside" in caplog.text
    assert carried(data, ["-1", "300", "NaN", "inf", "9" * 30, "?", "", "NA"]) == [0, 127, 50, 127, 127, 50, 50, 50]
    assert carried(data, np.array([2**64 - 1, 256], np.uint64)) == [127, 127]
    assert carried(data, np.array([-128, 5], np.int8)) == [0, 5]
    assert carried(fit([-(2**63), 0]), [-1e30, 1e30, 2.0**63]) == [-(2**63), 2**63 - 1, 2**63 - 1]


@pytest.mark.parametrize("base", [2**24, 2**53, 2**62])
def test_large_whole_numbers_are_exact(base, tmp_path):
    expected = [base + 1, base + 2, base + 3, min(2 * base, 2**63 - 1)]
    path = tmp_path / "big.csv"
    path.write_text(f"x,z,label\n{base + 1},0.5,a\n{base + 2}.0,1,b\n{base + 3},1,a\nNA,1,b\n")
    data = load_dataset(path)
    assert data.ports[:, 0].tolist() == expected
    assert fit(pd.array([*expected[:3], None], "Int64")).ports[:, 0].tolist() == expected
    assert to_ports(data, [[value, 0.5] for value in expected[:3]])[:, 0].tolist() == expected[:3]
    assert to_ports(data, np.array([[value, 1] for value in expected[:3]]))[:, 0].tolist() == expected[:3]


@pytest.mark.parametrize("values", [[1, 2**70], np.array([1, 2**63], np.uint64)])
def test_whole_numbers_past_64_bits_are_refused_by_name(values):
    with pytest.raises(InputError, match=r"'x' holds \d+, past the limit"):
        fit(values)


SPREADS = {
    "normal": lambda normal: normal,
    "tiny": lambda normal: normal * 1e-30,
    "huge": lambda normal: normal * 1e300,
    "around the end of whole floats": lambda normal: np.exp(40 + 2 * normal),
    "offset": lambda normal: 1.7e9 + normal / 100,
    "outliers": lambda normal: np.append(normal, [1e30, -1e15]),
    "heavy tail": lambda normal: np.exp(6 * normal),
    "mostly zero": lambda normal: np.append(normal, np.zeros(50_000)),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_the_default_scale_keeps_reals_apart(spread):
    values = SPREADS[spread](np.random.default_rng(0).normal(size=5000))
    data = fit(values)
    ports = data.ports[np.unique(values, return_index=True)[1], 0]
    assert data.fields[0].kind == "real"
    assert (ports[1:] >= ports[:-1]).all()
    assert np.unique(ports, return_counts=True)[1].max() < 0.01 * len(ports)


def test_declared_fields():
    data = fit([0.3, -1.0, 200.0], "s12.4")
    assert (data.fields[0].width, data.fields[0].signed, data.ports[:, 0].tolist()) == (12, True, [5, -16, 2047])
    assert carried(fit([0, 100], "u16"), [300, -1]) == [300, 0]
    assert carried(fit([0, 1000], "u8.-2"), [1000, 7]) == [250, 2]
    assert fit([10, 2], "category").fields[0].categories == ("10", "2")
    data = make_dataset({"a": [1, 2], "b": [1, 2], "c": ["p", "q"]}, [0, 1], fields={"*": "u8", "b": "s4"})
    assert [field.width for field in data.fields] == [8, 4, 2]
    for declared in "8", "u0", "u64", "float":
        with pytest.raises(InputError, match="'x'"):
            fit([0, 1], declared)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("order", "CF")
def test_every_array_layout_rounds_as_fractions_do(kind, order):
    X = (np.random.default_rng(1).integers(-9000, 9000, (300, 3)) / 64).astype(kind, order=order)
    data = make_dataset(X, np.arange(300) % 2, fields={1: "s10.3", 2: "u6", 3: "s40.30"})
    expected = [
        [
            min(max(round(Fraction(v) * 2**f.fraction_bits), f.low), f.high)
            for v, f in zip(row, data.fields, strict=True)
        ]
        for row in X.tolist()
    ]
    assert to_ports(data, X).tolist() == data.ports.tolist() == expected


def test_missing_and_unseen_categories_share_the_last_code():
    data = fit(["red", "blue", "?", "None", "red"])
    assert (data.fields[0].categories, data.fields[0].width) == (("None", "blue", "red"), 2)
    assert carried(data, ["red", " RED ", "green", "", None, "NA", "None"]) == [2, 2, 3, 3, 3, 3, 0]
    assert carried(fit(pd.Categorical([5, 7, 5])), [7.0, 5.0, 6.0]) == [1, 0, 2]


def test_words_among_numbers():
    assert fit(["2", "4", "more"] * 5).fields[0].kind == "category"
    assert fit(["TRUE", "false"]).ports[:, 0].tolist() == fit([True, False]).ports[:, 0].tolist() == [1, 0]
    for values in ["0", "1"] * 10 + ["l"], [*map(str, range(20)), *["n.d."] * 30]:
        with pytest.raises(InputError, match="holds numbers, but data row 21"):
            fit(values)


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        ([1, None, 1], None, [2, 1, 1, 0]),
        ([0, 5, None], None, [8, 7, 1, 0]),
        ([-1, 1, None], None, [2, 1, 1, -4]),
        ([0, 5, None], "u8", [255, 254, 1, 0]),
        ([0, 9, 255, None], "u8", [9, 255, 1, 0]),
    ],
)
def test_a_missing_number_has_a_code_that_no_value_reaches_if_the_field_has_room(values, declared, expected):
    data = fit(values, declared)
    assert carried(data, [None, np.inf, 1, -99]) == expected
    assert carried(data, np.array([999, 1, -99])) == expected[1:]
    assert data.ports[values.index(None), 0] == expected[0]


@pytest.mark.parametrize("method", ["vote", "switch"])
def test_a_model_reads_a_missing_value(method):
    rng = np.random.default_rng(0)
    lost = rng.random(300) < 0.1
    data = make_dataset({"v": np.where(lost, np.nan, rng.normal(size=300)), "z": rng.normal(size=300)}, lost)
    model = train(data, TrainOptions(method=method, effort=0.1, luts=4)).model
    assert predict(model, {"v": [None, 0, 1e9, -1e9], "z": [0] * 4}).tolist() == ["True", "False", "False", "False"]
    assert describe_bit(model.encoder, Bit(0, ">=", data.fields[0].missing)) == "v is missing"


@pytest.mark.parametrize("pattern", ["at random", "with a class", "with a class and a column"])
def test_only_gaps_that_fall_at_random_become_the_median(pattern):
    rng = np.random.default_rng(1)
    v, z, lost = rng.integers(100, size=400), rng.normal(size=400), rng.random(400) < 0.2
    y = {"at random": v > 50, "with a class": lost | (v > 50), "with a class and a column": lost ^ (z > 0)}[pattern]
    table = {"v": np.where(lost, np.nan, v), "z": z}
    data = make_dataset(table, y)
    median = np.quantile(v[~lost], 0.5, method="lower")
    assert (data.fields[0].width, data.fields[0].missing) == (8, median if pattern == "at random" else 128)
    assert data.ports.tolist() == to_ports(data, table).tolist()


def test_fractions_in_a_whole_number_field_are_reported(caplog):
    data = fit([0, 3])
    carried(data, np.array([1.0, 2.0]))
    assert not caplog.text
    to_ports(data, np.array([[0.4], [1.0], [2.5]]))
    assert "2 value(s) in 'x' are rounded" in caplog.text and "--field" in caplog.text
