"""Working points, probabilities, ROC curves, depth and shape, through the commands."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from popgate.cli.main import main
from popgate.construct import load_model, save_model


def run(words, code=0):
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


@pytest.fixture(autouse=True)
def events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    hit = rng.random(2000) < 0.3
    table = pd.DataFrame(rng.normal(100 + 20 * hit[:, None], 20, (2000, 4)).astype(int), columns=list("abcd"))
    table.assign(label=np.where(hit, "hit", "noise")).to_csv("events.csv", index=False)
    return hit


def test_a_trigger_reports_its_rates_and_gives_probabilities_and_a_curve(events):
    report = run(
        "train events.csv -o m.json --luts 30 --depth 4 --effort 0.2 --positive hit --false-positive-rate 0.05"
    )
    assert "of 'hit' found, at" in report
    assert json.loads(run("info m.json --json"))["depth"] <= 4
    table = pd.read_csv(io.StringIO(run("predict m.json events.csv --probabilities --scores")))
    assert list(table) == ["label", "score_hit", "score_noise", "probability_hit", "probability_noise"]
    assert (table.probability_hit + table.probability_noise).tolist() == pytest.approx([1] * 2000, abs=1e-5)
    facts = json.loads(run("evaluate m.json events.csv --json"))
    assert facts["roc_area"] == pytest.approx(roc_auc_score(events, table.probability_hit))
    said = table.label == "hit"
    own = next(rates for lead, *rates in facts["roc"]["hit"] if lead >= 0)  # a lead of just 0 may never occur
    assert own == [said[~events].mean(), said[events].mean()]
    assert f"{facts['roc_area']:.4f} area" in run("evaluate m.json events.csv")

    save_model(replace(load_model("m.json"), calibration=None), "m.json")
    assert "has no calibration" in run("predict m.json events.csv --probabilities", 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--positive hit", "go together"),
        ("--positive miss --false-positive-rate 0.1", "must be one of 'hit', 'noise'"),
        ("--positive hit --false-positive-rate 5", "such as 0.01 for 1%"),
        ("--positive hit --false-positive-rate 0.1 --arch tree", "needs vote growth"),
        ("--shape 4", "HxW or HxWxC"),
        ("--shape 2x3", "has 6 columns, but the table has 4"),
        ("--depth 0", "at least 1"),
    ],
)
def test_a_bad_choice_is_named(words, message):
    assert message in run(f"train events.csv -o m.json {words}", 2)
