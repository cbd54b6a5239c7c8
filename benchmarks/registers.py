"""What a register interface adds to a model's core, in LUT6 after Yosys's generic synthesis."""

import argparse
from pathlib import Path

from popgate.construct import load_model
from popgate.hdl import Design, HardwareOptions, estimate_area, synthesise

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    print("| Model | Row bits | Classes | Scores | Plain core | Byte enables | AXI4-Lite adds | Wishbone adds |")
    print("| --- " * 8 + "|")
    for path in parser.parse_args().models:
        model = load_model(path)
        for scores in False, True:
            plain = estimate_area(model, HardwareOptions(scores=scores)).luts
            buses = [HardwareOptions(interface=interface, scores=scores) for interface in ("axi-lite", "wishbone")]
            enables = len({register.enable for register in Design(model, buses[0]).datapath.schedule.registers})
            added = [synthesise(model, options).luts - plain for options in buses]
            cells = path.stem, model.encoder.width, len(model.classes), ("no", "yes")[scores], plain, enables, *added
            print("|", " | ".join(map(str, cells)), "|", flush=True)
