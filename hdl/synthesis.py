"""Area and depth, as Yosys finds them."""

from popgate.construct.model import Model
from popgate.hdl.exporting import verilog
from popgate.hdl.options import HardwareOptions
from popgate.hdl.yosys import map_to_luts


def count_luts(model: Model, lut_size: int = 6) -> int:
    """LUTs in the exported combinational core after generic synthesis, encoder and argmax included."""
    options = HardwareOptions(generic_lut_size=lut_size)
    return map_to_luts(verilog(model, options), options.name, lut_size)[0]
