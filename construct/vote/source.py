"""Where vote growth gets its rows and input bits. It sees them only through a source and that source's networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Generic, Self

from ..data.dataset import Dataset
from ..trainers.options import TrainOptions
from .network import VoteNetwork
from .pool import Pool, R
from .settings import Settings


class Source(ABC, Generic[R]):
    """The training rows in the form `R`. Another kind of input bit needs only a subclass of this and of the network."""

    def __init__(self, data: Dataset, options: TrainOptions, settings: Settings) -> None:
        self.data, self._options, self._settings = data, options, settings

    @abstractmethod
    def network(self, fan_in: int) -> VoteNetwork[R]:
        """One with no units."""

    @abstractmethod
    def rows(self, data: Dataset) -> R:
        """Other rows, as this source's networks read them."""

    @abstractmethod
    def widened(self, data: Dataset, network: VoteNetwork[R]) -> Self:
        """The source for a larger table, on which a network goes on."""

    @abstractmethod
    def pool(self, noise: float, luts: float, rounds: int | None = None) -> Pool[R]:
        """Rows with `noise` from 0 to 1, for so many `rounds` of annealing at a size, or else for a trial."""

    @cached_property
    def whole(self) -> R:
        return self.rows(self.data)


SourceMaker = Callable[[Dataset, TrainOptions, Settings], Source[R]]
