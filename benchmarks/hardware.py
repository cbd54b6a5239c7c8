"""Area of dense units, export time, a folded network on an iCE40 UP5K, and clock rate on ECP5.

Each part takes up to a few minutes. All but `export` need the `boards` extra.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from popgate import hdl
from popgate.construct import load_model, save_model
from popgate.construct.model import Bit, Encoder, Field, Model, Output, Unit, Vote
from popgate.hdl import HardwareOptions
from popgate.hdl.synthesis import synthesise_verilog

# Each adder is made a carry chain before flattening. Left alone, Yosys merges them and takes far more LUTs.
ADDER = "module add #(parameter N = 1) (input [N-1:0] a, b, output [N:0] sum); assign sum = a + b; endmodule"
CARRY_CHAINS = "hierarchy -top popgate_core; proc; alumacc; flatten; opt_merge"


def network(units, inputs, fan_in, classes, width=1):
    """Random weights on the top bits of `inputs` fields; the units vote for the classes in turn."""
    rng = np.random.default_rng(0)
    fields = tuple(Field(f"x{k}", "integer", width) for k in range(inputs))
    encoder = Encoder(fields, tuple(Bit(k, ">=", 1 << width - 1) for k in range(inputs)))
    layer = tuple(
        Unit.at_least(
            fan_in // 2 + int(rng.integers(2)),
            tuple(sorted(rng.choice(inputs, fan_in, replace=False).tolist())),
            tuple(rng.choice([-1, 1], fan_in).tolist()),
        )
        for _ in range(units)
    )
    votes = [tuple(Vote(unit, 1) for unit in range(k, units, classes)) for k in range(classes)]
    return Model(encoder, layer, "single", tuple(Output(str(k), votes=own) for k, own in enumerate(votes)))


def plain_sums(model):
    """Two classes as balanced trees of `+`, inputs in one order, so that Yosys shares what it can."""
    lines = []

    def total(terms):
        if len(terms) == 1:
            return terms[0]
        first, second = total(terms[: len(terms) // 2]), total(terms[len(terms) // 2 :])
        name, size = f"s{len(lines)}", (len(terms) // 2).bit_length()
        lines.append(f"wire [{size}:0] {name}; add #({size}) {name}_add ({first}, {second}, {name});")
        return name

    for index, unit in enumerate(model.units):
        count = total([f"{'~' * (w < 0)}x[{bit}]" for bit, w in zip(unit.inputs, unit.weights, strict=True)])
        lines.append(f"wire u{index} = {count} >= {unit.matches};")
    first, second = (total([f"u{vote.unit}" for vote in output.votes]) for output in model.outputs)
    head = f"module popgate_core(input [{model.encoder.width - 1}:0] x, output y);"
    return "\n".join([head, *lines, f"assign y = {second} > {first};", "endmodule", ADDER])


def dense(model):
    """On iCE40 a carry that leaves its chain takes a logic cell too, which only packing shows."""
    model = network(32, 64, 64, 2)
    print("32 dense units on 64 inputs, with their vote: synthesised LUTs a weight")
    for target in ("ice40", "ecp5", "xc7"):
        options = HardwareOptions(target=target)
        designs = {"popgate": (hdl.verilog(model, options), ""), "plain sums": (plain_sums(model), CARRY_CHAINS)}
        for name, (text, prepare) in designs.items():
            if target == "ice40":
                netlist, report = nextpnr(
                    text, options.name, target, ["--hx8k", "--package", "ct256", "--pack-only"], prepare
                )
                luts = sum(cell["type"] == "SB_LUT4" for cell in netlist["modules"][options.name]["cells"].values())
                note = f"; packed, {report['utilization']['ICESTORM_LC']['used'] / model.weight_count:.3f} logic cells"
            else:
                luts, note = synthesise_verilog(text, options, prepare).luts, ""
            print(f"  {target:6} {name:11} {luts / model.weight_count:.3f}{note}", flush=True)


def export(model):
    print("popgate export, warm: wall seconds, CPU seconds, peak memory so far")
    cases = {f"{units} dense units on 784 bits": network(units, 784, 784, 10) for units in (50, 100, 200)}
    with tempfile.TemporaryDirectory() as folder:
        hdl.export(network(2, 2, 2, 2), folder)
        for name, case in {f"a model of {hdl.estimate_area(model).luts} LUTs": model, **cases}.items():
            save_model(case, Path(folder, "model.json"))
            command = [sys.executable, "-c", "from popgate.cli.main import main; main()", "export", "model.json", "-o."]
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(f"  {name:28} {wall:5.1f} s {cpu:5.1f} s {after.ru_maxrss / 1024:5.0f} MB", flush=True)


def nextpnr(text, top, family, arguments, prepare=""):
    """The synthesised netlist, and nextpnr's report on it."""
    script = f"read_verilog design.v; {prepare}\n{hdl.SYNTHESIS[family]} -top {top} -json netlist.json"
    (netlist,) = hdl.run_yosys(script, {"design.v": text}, ["netlist.json"])
    tool = f"import sys, yowasp_nextpnr_{family} as tool; sys.exit(tool.run_nextpnr_{family}(sys.argv[1:]))"
    files = ["--json", "netlist.json", "--report", "report.json", "--timing-allow-fail", "--quiet"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "netlist.json").write_text(netlist)
        subprocess.run([sys.executable, "-c", tool, *files, *arguments], cwd=folder, check=True)
        return json.loads(netlist), json.loads(Path(folder, "report.json").read_text())


def route(text, top, family, *device):
    """The cells used, and the clock rate in MHz, after place and route."""
    _, report = nextpnr(text, top, family, device)
    used = ", ".join(
        f"{cell} {count['used']}/{count['available']}" for cell, count in report["utilization"].items() if count["used"]
    )
    return used, min(clock["achieved"] for clock in report["fmax"].values())


def folded(model):
    model = network(100, 784, 784, 10, width=8)
    options = HardwareOptions(interface="axis", bus_width=8, lanes=16, target="ice40")
    used, rate = route(hdl.verilog(model, options), options.name, "ice40", "--up5k", "--package", "sg48")
    print(f"100 dense units on 784 bytes, 16 lanes, 8-bit AXI, routed on a UP5K: {rate:.1f} MHz; {used}")
    print(f"  {hdl.Design(model, options).manifest.interval} clocks a row; {hdl.estimate_area(model, options)}")


def clock(model):
    """The port bits that the core reads come from a shift register, so that it fits the pins."""
    options = HardwareOptions(levels_per_stage=1, target="ecp5")
    design = hdl.Design(model, options)
    read = [node - 1 for node in design.schedule.stage if node <= model.encoder.width]
    taps = {bit: f"row[{place}]" for place, bit in enumerate(read)}
    port = ", ".join(taps.get(bit, "1'b0") for bit in reversed(range(model.encoder.width)))
    wrapper = f"""
        module wrapper(input clk, input serial, output reg [{design.manifest.y_width - 1}:0] answer);
          reg [{len(read)}:0] row;
          wire [{design.manifest.y_width - 1}:0] y;
          popgate_core core(.clk(clk), .x({{{port}}}), .y(y));
          always @(posedge clk) {{answer, row}} <= {{y, row[{len(read) - 1}:0], serial}};
        endmodule
    """
    device = ["--25k", "--package", "CABGA381", "--speed", "6", "--freq", "200"]
    used, rate = route(hdl.verilog(model, options) + wrapper, "wrapper", "ecp5", *device)
    size = hdl.estimate_area(model).luts
    print(f"A model of {size} LUT6 in {design.stages} stages, routed on an ECP5-25F-6: {rate:.0f} MHz; {used}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (export, dense, folded, clock)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run this part alone; may be repeated")
    parser.add_argument("--model", help="the model to export and to clock (default: a random one of 2,000 LUTs)")
    arguments = parser.parse_args()
    chosen = load_model(arguments.model) if arguments.model else network(900, 784, 6, 10, width=8)
    for name in arguments.only or parts:
        parts[name](chosen)
