"""A scan's export: its area after synthesis, its own bench, its manifest and its C."""

import json
import subprocess

import pytest
from click.testing import CliRunner
from exports import STRICT, passes, run, write
from msgspec.structs import replace
from networks import odd_signal_model, peaks, random_frame_model, random_model, random_signal_model

from popgate import hdl
from popgate.cli.main import main
from popgate.construct import CheckFailed, Field, InputError, estimate_luts, estimate_registers, save_model
from popgate.hdl import Design, HardwareOptions
from popgate.hdl.manifest import manifest_bytes
from popgate.sim import verify

MODEL, FRAMES = random_signal_model(), random_frame_model(1, (4, 18))
SHORT = random_signal_model(1, 7, 2, 2)


@pytest.mark.parametrize("model", [MODEL, FRAMES], ids=["signal", "frames"])
def test_synthesis_keeps_the_luts_and_registers_that_were_planned(model):
    planned = estimate_luts(model).total, estimate_registers(model)
    assert hdl.synthesise(model)[:2] == hdl.estimate_area(model)[:2] == planned


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (SHORT, HardwareOptions(interface="axis", bus_width=8, pipeline=2, scores=True, reset="low")),
        (SHORT, HardwareOptions(interface="wishbone", target="ecp5")),
        (FRAMES, HardwareOptions(interface="axis", pipeline=5)),
    ],
    ids=["axis", "wishbone", "frames"],
)
def test_the_bench_passes_and_the_lint_finds_nothing(tmp_path, model, options):
    hdl.export(model, tmp_path, options)
    lint = subprocess.run(["verilator", "--lint-only", "-Wall", "popgate_core.v"], cwd=tmp_path, capture_output=True)
    assert passes(tmp_path) and (lint.returncode, lint.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("width", "ram", "sheet"), [(18, ", 320 bits of RAM", "32 words of 10 bits"), (9, "", "are registers")]
)
def test_the_command_exports_a_stream_of_pixels_and_says_where_the_lines_are_kept(width, ram, sheet, tmp_path):
    save_model(model := random_frame_model(1, (4, width)), path := tmp_path / "model.json")
    said = CliRunner().invoke(main, ["export", str(path), "-o", str(tmp_path / "out")]).stdout
    assert f"8 bits a pixel, {4 * width} pixels a frame" in said
    assert f"levels, {estimate_registers(model)} registers{ram}\n" in said
    assert json.loads((tmp_path / "out/popgate_core.json").read_text())["shape"] == [4, width]
    assert sheet in (text := (tmp_path / "out/popgate_core.md").read_text()) and "`x_start` | input" in text


@pytest.mark.parametrize("model", [MODEL, FRAMES], ids=["signal", "frames"])
def test_stages_shorten_the_path_to_a_counter_and_add_no_lut(model):
    whole = Design(model, HardwareOptions(generic_lut_size=4))
    assert whole.datapath.plan.front_depth > 3
    for levels in 2, 3:
        cut = Design(model, HardwareOptions(generic_lut_size=4, levels_per_stage=levels))
        assert cut.area.luts == whole.area.luts and cut.area.depth <= levels
        fewer = Design(model, HardwareOptions(generic_lut_size=4, pipeline=cut.manifest.stages - 1))
        assert fewer.manifest.latency == cut.manifest.stages and fewer.datapath.schedule.lag


def test_a_frames_pipeline_must_be_shorter_than_the_frame():
    assert Design(FRAMES, HardwareOptions(pipeline=70)).manifest.latency == 71
    with pytest.raises(InputError, match="a frame of 72 pixels can have at most 70"):
        hdl.estimate_area(FRAMES, HardwareOptions(pipeline=71))


def test_the_command_says_what_holding_a_wide_row_takes(tmp_path):
    fields = tuple(Field(f"pixel{k}", "integer", 8) for k in range(196))
    save_model(model := random_model(fields=fields), path := tmp_path / "model.json")
    held = hdl.estimate_area(model, HardwareOptions(interface="axis"))
    said = CliRunner().invoke(main, ["export", str(path), "-o", str(tmp_path / "out")]).stdout
    assert f"--interface axis would take about {held.luts} LUTs and {held.registers} registers" in said


def test_the_command_exports_a_stream_of_samples(tmp_path):
    save_model(MODEL, path := tmp_path / "model.json")
    command = ["export", str(path), "-o", str(tmp_path / "out")]
    said = CliRunner().invoke(main, command).stdout
    assert "Interface stream, 11 bits a sample, 16 samples a window, latency 1 " in said
    assert f"Core {estimate_luts(MODEL).total} LUT6 in 4 levels, {estimate_registers(MODEL)} registers" in said
    manifest = json.loads((tmp_path / "out/popgate_core.json").read_text())
    assert [field["name"] for field in manifest["inputs"]] == ["ax", "volts"]
    assert [manifest[key] for key in ("window", "stride", "lead_in", "interval")] == [16, 1, 3, 16]
    assert passes(tmp_path / "out")
    verilog = tmp_path / "out/popgate_core.v"
    verilog.write_text(verilog.read_text().replace("if (clear) q <=", "if (clear && !d) q <="))
    assert not passes(tmp_path / "out")
    for more, message in (["--interface", "plain"], "needs a handshake"), (["--lanes", "4"], "cannot be folded"):
        refused = CliRunner().invoke(main, [*command, *more])
        assert refused.exit_code == 2 and message in refused.stderr


def test_a_tables_manifest_says_nothing_of_windows():
    assert list(json.loads(manifest_bytes(Design(random_model()).manifest)))[-1] == "registers"


def test_levels_that_the_control_cannot_keep_are_warned_of(tmp_path, caplog):
    hdl.export(FRAMES, tmp_path, HardwareOptions(levels_per_stage=1, generic_lut_size=4))
    assert "cannot be pipelined so finely" in caplog.text


@pytest.mark.parametrize("model", [*map(odd_signal_model, [0, 4, 13]), FRAMES])
def test_the_c_of_any_scan_is_strict_and_is_the_model(model, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", STRICT)
    report = verify(model, design=write(tmp_path, model, threshold_port=len(model.outputs) == 2), sim="c", rows=300)
    assert report.packed_rows and f"{model.front.nouns.example}s match" in str(report)


def test_the_c_answers_each_window_and_drives_the_registers(tmp_path):
    write(tmp_path, peaks(), interface="axi-lite")
    body = """const double v[] = {7, 0, 7, 7, 0, 7, 6, 5, 3, 4, 7, 0, 4, 0, 4, 0, 4, 0, 4};
        net_state state; uint32_t rows[19]; static uint32_t bus[256] = {0, 1, 9};
        for (int k = 0; k < 19; k++) {
          if (k == 0 || k == 3) net_reset(&state);
          net_pack(v + k, rows + k); printf("%d ", net_push(&state, rows + k));
        }
        printf("%u %u %u ", net_classify(rows + 3), net_classify(rows + 11), net_run(bus, rows + 3));
        printf("%u %u", bus[NET_REG_RESTART / 4], bus[NET_REG_ROW / 4]);"""
    assert run(tmp_path, body) == "-1 " * 10 + "1 " + "-1 " * 7 + "0 1 0 9 1 7"


def test_a_fault_that_only_streaming_shows_is_found_in_the_c(tmp_path):
    manifest = write(tmp_path, MODEL, lambda text: text.replace("  state->position = 0;\n  net_vote", "  net_vote"))
    with pytest.raises(CheckFailed, match="net_push does not answer"):
        verify(MODEL, design=manifest, sim="c", rows=50)


def test_an_export_with_another_window_is_refused(tmp_path):
    manifest = write(tmp_path, MODEL)
    manifest.write_bytes(manifest_bytes(replace(hdl.load_manifest(manifest), window=17)))
    with pytest.raises(CheckFailed, match="the model's window"):
        verify(MODEL, design=manifest)
