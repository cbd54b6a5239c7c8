"""A signal's export: its area after synthesis, its own bench, its manifest and its C."""

import json
import subprocess

import pytest
from click.testing import CliRunner
from exports import STRICT, passes, run, write
from msgspec.structs import replace
from networks import odd_signal_model, peaks, random_model, random_signal_model

from popgate import hdl
from popgate.cli.main import main
from popgate.construct import CheckFailed, estimate_luts, estimate_registers, save_model
from popgate.hdl import Design, HardwareOptions
from popgate.hdl.manifest import manifest_bytes
from popgate.sim import verify

MODEL = random_signal_model()


def test_synthesis_keeps_the_luts_and_registers_that_were_planned():
    planned = estimate_luts(MODEL).total, estimate_registers(MODEL)
    assert hdl.synthesise(MODEL)[:2] == hdl.estimate_area(MODEL)[:2] == planned


@pytest.mark.parametrize(
    "options",
    [
        HardwareOptions(interface="axis", bus_width=8, pipeline=2, scores=True, reset="low"),
        HardwareOptions(interface="wishbone", target="ecp5"),
    ],
    ids=lambda options: options.interface,
)
def test_the_bench_passes_and_the_lint_finds_nothing(tmp_path, options):
    hdl.export(random_signal_model(1, 7, 2, 2), tmp_path, options)
    lint = subprocess.run(["verilator", "--lint-only", "-Wall", "popgate_core.v"], cwd=tmp_path, capture_output=True)
    assert passes(tmp_path) and (lint.returncode, lint.stderr) == (0, b"")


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
    verilog.write_text(verilog.read_text().replace("if (clear) q <= 1'b0;", "if (clear && d) q <= 1'b0;"))
    assert not passes(tmp_path / "out")
    for more, message in (["--interface", "plain"], "needs a handshake"), (["--lanes", "4"], "cannot be folded"):
        refused = CliRunner().invoke(main, [*command, *more])
        assert refused.exit_code == 2 and message in refused.stderr


def test_a_tables_manifest_says_nothing_of_windows():
    assert list(json.loads(manifest_bytes(Design(random_model()).manifest)))[-1] == "registers"


def test_levels_that_the_window_cannot_keep_are_warned_of(tmp_path, caplog):
    hdl.export(peaks(), tmp_path, HardwareOptions(levels_per_stage=1))
    assert "Only the voting logic is pipelined" in caplog.text


@pytest.mark.parametrize("seed", [0, 4, 13])
def test_the_c_of_any_window_is_strict_and_is_the_model(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", STRICT)
    model = odd_signal_model(seed)
    report = verify(model, design=write(tmp_path, model, threshold_port=len(model.outputs) == 2), sim="c", rows=300)
    assert report.packed_rows and "windows match" in str(report)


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
