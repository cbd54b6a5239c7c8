"""Routing a core alone, and the search for its stages."""

import json
import re
from dataclasses import replace

import pytest
from click.testing import CliRunner
from networks import bit_fields, random_model

from popgate import boards
from popgate.boards import timing
from popgate.boards.fitting import core_usage
from popgate.boards.timing import StageSearch, Timing
from popgate.cli.main import main
from popgate.construct import CheckFailed, save_model
from popgate.hdl import Design, HardwareOptions, estimate_area

MODEL = random_model(1, units=8, fan_in=(3, 6))
ICE40 = HardwareOptions(target="ice40")


def export(folder, *options, model=MODEL):
    save_model(model, folder / "model.json")
    return CliRunner().invoke(main, ["export", str(folder / "model.json"), "-o", str(folder / "out"), *options])


def test_the_whole_core_is_routed_and_nothing_else_limits_it():
    options = HardwareOptions(name="top", target="ice40", levels_per_stage=1)
    routed, planned = boards.route_core(MODEL, options), estimate_area(MODEL, options)
    assert planned.registers < routed.used.registers <= planned.registers + MODEL.encoder.width + 4
    assert routed.used.luts > planned.luts and routed.mhz > 100  # a serial link stops short of 40


def test_a_gowin_register_with_no_lut_of_its_own_is_counted_with_one():
    options = HardwareOptions(target="gowin", levels_per_stage=1)
    expected, routed = core_usage(Design(MODEL, options)), boards.route_core(MODEL, options)
    assert estimate_area(MODEL, options).luts < expected.luts <= routed.used.luts
    assert routed.used.luts <= expected.luts + MODEL.encoder.width + 4  # for the registers around the core


def test_export_takes_the_fewest_stages_that_route(tmp_path):
    result = export(tmp_path, "--target", "ice40", "--mhz", "60")
    assert result.exit_code == 0, result.output
    stages = json.loads((tmp_path / "out/popgate_core.json").read_text())["latency"]
    rates = {int(n): float(mhz) for n, mhz in re.findall(r"With (\d+) stages?, .* ([\d.]+) MHz", result.stderr)}
    assert rates[stages] >= 60 > rates[0 if stages == 2 else stages - 1]
    assert f"Clock {rates[stages]} MHz" in result.stdout and f"{stages / 0.06:.1f} ns at 60 MHz" in result.stdout


@pytest.mark.parametrize("depth", [0, 1, 7, 40])
@pytest.mark.parametrize("level_ns", [1, 3, 9])
@pytest.mark.parametrize("mhz", [5, 50, 90, 900])
def test_the_search_agrees_with_trying_everything(depth, level_ns, mhz):
    def rate(stages):
        return 1000 / (2 + level_ns * -(-depth // max(stages, 1)))

    search = StageSearch(ICE40, depth, mhz)
    while (stages := search.next_stages()) is not None:
        search.rates[stages] = rate(stages)
    wanted = min(mhz, rate(depth))
    assert search.best == next(stages for stages in range(depth + 1) if rate(stages) >= wanted)
    assert len(search.rates) <= 9


def test_the_search_keeps_to_its_limit_and_backs_away_from_a_full_device():
    limited, crowded = StageSearch(ICE40, 20, 200, most=3), StageSearch(ICE40, 20, 200)
    for search in limited, crowded:
        while (stages := search.next_stages()) is not None:
            search.rates[stages] = 10.0 * stages if stages <= 6 else None
    assert (max(limited.rates), limited.best, crowded.best) == (3, 3, 6)


@pytest.mark.parametrize(
    ("options", "mhz", "code", "words"),
    [
        ("--mhz 50", 1, 2, "choose among them with --target"),
        ("--mhz nan --target ice40", 1, 2, "above 0 MHz"),
        ("--mhz 50 --target ice40", 40, 1, "routes at 40.0 MHz on the chip, not 50"),
        ("--mhz 50 --target ice40 --pipeline 2", 40, 1, "leave out --pipeline"),
        ("--mhz 50 --target gowin --lanes 2", None, 1, "does not time"),
    ],
)
def test_a_clock_that_is_not_met_exports_nothing(tmp_path, monkeypatch, options, mhz, code, words):
    monkeypatch.setattr(timing, "route_core", lambda model, options: Timing(options, "chip", None, mhz))
    result = export(tmp_path, *options.split())
    assert result.exit_code == code and words in result.stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_a_core_that_cannot_fit_is_refused_before_any_tool_runs(monkeypatch):
    monkeypatch.setattr(timing, "Toolchain", None)
    monkeypatch.setattr(timing, "find_board", lambda name: replace(boards.find_board(name), luts=10))
    with pytest.raises(CheckFailed, match=r"does not fit the iCE40UP5K.*--lanes"):
        boards.meet_clock(MODEL, ICE40, 10)


def test_export_says_whether_folding_pays(tmp_path):
    dense = random_model(2, units=30, fan_in=(60, 60), fields=bit_fields(60), links=15)
    assert "Folding pays" in export(tmp_path, model=dense).stdout
    folded = export(tmp_path, "--lanes", "8", model=dense)
    assert folded.exit_code == 0 and "larger" not in folded.output
    assert "folding makes this core larger" in export(tmp_path, "--lanes", "8").stderr.lower()
    small = export(tmp_path)
    assert small.exit_code == 0 and "Folding" not in small.output
