"""Which columns become features and which the label, and when popgate asks."""

import numpy as np
import pandas as pd
import pytest

from popgate.construct import InputError, load_dataset, load_labelled, make_dataset, to_ports

RNG = np.random.default_rng(0)
N = np.arange(120)
NOISE, LABEL = RNG.normal(size=120), N // 60
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(40, size=120), "D")


def names(name, values, label=LABEL, **more):
    return [field.name for field in load_dataset({"z": NOISE, name: values, "label": label}, **more).fields]


CLOCKS = {
    "code": N + 1,
    "Zeit": 16 * N + RNG.integers(3, size=120),
    "c": N / 50,
    "newest first": -N,
    "two starts": N % 60,
    "time_s": N // 7,
    "Day": 1 + N // 24,
    "hour": N % 24,
    "t(ms)": RNG.integers(1, 99, (4, 30)).cumsum(axis=1).ravel(),
    "at": 1.7e9 + RNG.exponential(50, 120).cumsum(),
    "TimeStamp": RNG.permutation(120) * 3,
    "recording": N // 20,
    "session": [f"s{n // 20}" for n in N],
    "subject": np.array([7, 2, 9, 4]).repeat(30),
    "typed": DAYS,
    "iso": DAYS.strftime("%Y-%m-%d"),
    "german": DAYS.strftime("%d.%m.%Y"),
    "american": DAYS.strftime("%m/%d/%y %I:%M %p"),
    "spelled": DAYS.strftime("%d %b %Y"),
    "packed": DAYS.strftime("%Y%m%d"),
    "of day": [f"10:{n % 9:02}:00.050" for n in N],
}


@pytest.mark.parametrize("name", CLOCKS)
def test_clocks_counters_and_dates_are_left_out_with_a_notice(name, caplog):
    assert names(name, CLOCKS[name]) == ["z"]
    assert repr(name) in caplog.text


MEASUREMENTS = {
    "time": RNG.exponential(size=120),
    "sorted": np.sort(RNG.normal(size=120)),
    "axis": N % 20,
    "month": N * 7 % 12,
    "index": RNG.uniform(1.3, 1.6, 120),
    "drift": RNG.normal(size=120).cumsum(),
    "ages": RNG.choice(["10-19", "20-29", "30-39", "40-49"], 120),
    "codes": [f"A{n}" for n in RNG.integers(30, size=120)],
    "peers": [f"192.168.100.{n}" for n in RNG.integers(140, 150, size=120)],
    "hosts": [f"10.0.0.{n}" for n in RNG.integers(30, size=120)],
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_and_categories_stay(name):
    assert names(name, MEASUREMENTS[name]) == ["z", name]


DOUBTFUL = {
    "Id_mA": RNG.integers(2000, size=120),
    "NO": RNG.integers(900, size=120),
    "events": RNG.exponential(size=120).cumsum(),
    "Subject_ID": RNG.integers(9, size=120),
    "ms": np.concatenate([RNG.permutation(60), 60 + RNG.permutation(60)]) * 16,
    "rig": N // 10,
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_could_be_either_is_asked_about(name, caplog):
    with pytest.raises(InputError, match=f"--field '{name}=number'.*--ignore"):
        names(name, DOUBTFUL[name])
    assert names(name, DOUBTFUL[name], fields={name: "number"}) == ["z", name]
    assert len(make_dataset({"z": NOISE, name: DOUBTFUL[name]}, LABEL).fields) == 2
    assert repr(name) in caplog.text


def test_a_slow_counter_is_asked_about_but_the_axis_of_a_grid_is_not():
    with pytest.raises(InputError, match="'Tag' numbers runs of rows"):
        names("Tag", N // 7, label=N // 30 % 2)
    assert names("x", N // 12, label=np.hypot(N // 12 - 5, N % 12 - 6) < 4) == ["z", "x"]


def test_dates_are_seconds_on_request():
    table = {"when": ["1970-01-02", "1970-01-02T00:01:00+00:00"], "at": ["00:00:07", "01:00"], "label": [0, 1]}
    data = load_dataset(table, fields={"when": "number", "at": "u16"})
    assert data.ports.tolist() == [[86400, 7], [86460, 3600]]
    assert to_ports(data, {"when": pd.to_datetime(["1970-01-02"]), "at": [7]}).tolist() == [[86400, 7]]
    with pytest.raises(InputError, match="2024-12-31"):
        names("when", CLOCKS["german"], fields={"when": "number"})


@pytest.mark.parametrize(
    "form", ["{:.2f};", "{:.0f} kg", "x={:.0f}", "[{:.1f}", "T{:.1f}", "10:15:00 -> {:.2f}", "${:.2f}"]
)
@pytest.mark.parametrize("values", [100 * NOISE, N % 4], ids=["many", "few"])
def test_wrapped_numbers_are_refused_by_their_cell(form, values):
    cells = [form.format(value) for value in values]
    with pytest.raises(InputError, match="column 'v' holds amounts") as error:
        names("v", cells)
    assert cells[0] in str(error.value)
    assert names("v", cells, fields={"v": "category"}) == ["z", "v"]


def test_a_column_that_gives_the_label_away_is_named(caplog):
    kind = RNG.integers(6, size=120)
    load_dataset({"z": NOISE, "kind": kind, "score": kind % 2 + RNG.random(120), "label": kind % 2})
    assert [record.args[0] for record in caplog.records if "label away" in record.msg] == ["kind", "score"]


WORDS, SCORE = np.where(NOISE > 0, "flood", "normal"), RNG.integers(15, 22, 120)


def headerless(path, *columns):
    pd.DataFrame(dict(enumerate(columns))).to_csv(path, header=False, index=False)
    return path


@pytest.mark.parametrize(
    "columns", [(NOISE, WORDS, SCORE), (WORDS, NOISE, SCORE), (N % 2, NOISE, SCORE), (SCORE, WORDS, NOISE)]
)
def test_two_likely_labels_are_a_question(columns, tmp_path):
    with pytest.raises(InputError, match=r"could be 'column\d' or 'column\d'.*--label"):
        load_dataset(headerless(tmp_path / "rows", *columns))


def test_a_guess_never_drops_most_rows(tmp_path):
    sparse = np.where(N < 6, NOISE, np.nan)
    assert len(load_dataset(headerless(tmp_path / "rows", N % 2, NOISE, sparse))) == 120
    with pytest.raises(InputError, match=r"empty in most rows.*'kind'"):
        load_dataset({"kind": WORDS, "z": NOISE, "note": sparse})
    with pytest.raises(InputError, match="'class' or 'target'"):
        load_dataset({"class": SCORE, "z": NOISE, "target": WORDS})


def test_headerless_test_rows_may_have_new_classes(tmp_path):
    data = load_dataset(headerless(tmp_path / "rows", NOISE, WORDS, SCORE), 2, ignore=[3])
    path = headerless(tmp_path / "test", NOISE, np.where(N % 3, WORDS, "probe"), SCORE)
    assert np.sum(load_labelled(data, path, new_classes=True).targets == 2) == 40
