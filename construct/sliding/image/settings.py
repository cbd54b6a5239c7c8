"""Every tuned number that only scanned images have."""

from typing import NamedTuple

from ...vote.settings import MoveSettings, Settings
from ..settings import SearchSettings

VOTE_SETTINGS = Settings(
    short_table=0, most_folds=3, rounds=100, margin=0.8, batch_rows=24_000, moves=MoveSettings(swaps=3)
)

_SEARCH = SearchSettings(
    climb_rows=12_000,
    revisits=30,
    proposals=50,
    input_share=0.6,
    fresh_share=0.2,
    variant_share=0.4,
    revisit_share=0.3,
    proposal_share=0.2,
    changes=120,
    change_shares=(0.05, 0.04, 0.18, 0.04, 0.05, 0.05, 0.17, 0.04, 0.16, 0.22),
    spread=2.5,
    other_cuts=1,
    cut_bits=3,
    cut_luts=1.1,
    register_cost=0.3,
    register_costs=(0.1, 2.5),
)


class ImageSettings(NamedTuple):
    search: SearchSettings = _SEARCH
    levels: int = 5
    step_shares: tuple[float, ...] = 0.55, 0.85
    colour_cuts: int = 4
    step_bits: int = 5
    edge_spacing: int = 2
    sharing: float = 2.0
    line_cost: float = 0.2
    shard_rows: int = 48_000
    batch_rows: int = 16_000
    rounds_a_shard: float = 4.0
    warp_linear: float = 0.06
    warp_shift: float = 0.5
    warp_bend: float = 0.0
