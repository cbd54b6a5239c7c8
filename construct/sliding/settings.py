"""Every tuned number of the search for sliding units."""

from typing import NamedTuple

from ..vote.settings import Settings

VOTE_SETTINGS = Settings(short_table=0, most_folds=3, capacity=1e9)
"""Recordings are always few, and their trials slow, so narrow units and further folds are not tried. New recordings
differ from old ones however small the network is, so the noise is never reduced.
"""


class SignalSettings(NamedTuple):
    """Chosen on held-out subjects of one activity set and on generated signals, all from their training recordings."""

    # Tests
    tests: int = 256
    """About the most candidate tests over all channels. The time to prepare a window grows with them."""
    most_cuts: int = 32
    """In one channel. Its step gets half as many."""
    longest_delay: int = 16
    """In samples read. A short window gets a sixth of its length, as the lead-in is not counted."""

    # Noise
    offset_share: float = 0.6
    """A channel's mean moves by this share of the difference between two other windows of its class."""
    gain_share: float = 0.5
    """The same for the logarithm of its standard deviation."""
    crosstalk: float = 0.3
    """The standard deviation of the share of another channel that is mixed in, as when a sensor is turned."""

    # Rows
    shard_rows: int = 12_000
    batch_rows: int = 5_000
    climb_rows: int = 4_000
    """The windows in a shard, in a minibatch of the votes, and in a search for a sliding unit."""
    rounds_a_shard: float = 3.0

    # Searches
    revisits: int = 12
    """The sliding units in use that are searched again in each round."""
    proposals: int = 20
    """The new sliding units that are searched for and offered in each round."""
    changes: int = 200
    """The random changes that one search tries."""
    variant_share: float = 0.2
    """The share of new units that start as a copy of one in use, and not from a single random tap."""
    trial_vote: float = 1.5
    """The vote, in points, that a new unit is judged as if it had."""
    other_cuts: int = 10
    """The most further cuts that are offered on a count in each round."""
    cut_bits: int = 6
    """The significant bits of a cut on a count, which bound the size of a search's histogram."""

    # Prices
    register_cost: float = 0.7
    """What a register is charged at first, in LUTs."""
    steering: float = 0.5
    """After each round that is multiplied by this power of the ratio of registers to LUTs."""
