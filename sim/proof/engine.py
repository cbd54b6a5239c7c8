"""What can be shown of a folded core: all but its engine, whose result is taken to be anything."""

from typing import cast

from ...hdl.datapaths.engine import Engine
from .cells import FileCells, Section
from .claims import encoder_claims
from .obligations import Obligations, Signals
from .sat import Claim


class EngineObligations(Obligations):
    monitor, advance, whole_at = "engine", "idle", 1

    def parts(self) -> list[tuple[Section, list[Claim]]]:
        net, tests, given = cast(Engine, self.datapath).encoder_plan
        return [(self.section(net, given, self.whole_at, self.manifest.width), list(encoder_claims(self.model, tests)))]

    def require_outputs(self, cells: FileCells) -> None:
        if cells.outputs:
            cells.require("the encoder", cells.inner("encoded", len(cells.outputs)), cells.outputs)

    def results(self, cells: FileCells) -> Signals:
        width = self.manifest.y_width + self.manifest.scores_width
        return {"done": cells.cut("done"), "result": cells.cut("result", width)}

    def state(self) -> dict[str, int]:
        flags = 2 * (self.options.interface == "axis")
        return {} if self.options.memory_mapped else {"answered": 1, "start": 1, "row_flags": flags}

    def account(self, paths: str = "") -> tuple[list[str], list[str]]:
        engine = "the folded engine, which computes the units, the scores and the decision"
        return ["the encoder", "the storing of each row"], [engine]
