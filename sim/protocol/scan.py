"""How a scan's examples are sent: point by point, and at times given up part of the way through."""

from collections.abc import Iterator
from itertools import cycle

from .registers import Access, Firmware
from .traffic import Traffic

_RESTART_SHARE = 0.3  # of the windows


class WindowTraffic(Traffic):
    short_share = 0.3  # a run has few windows
    answers_short = False
    first_reset = 1  # the core seldom stalls

    def _short_length(self) -> int:
        """A recording usually ends with a whole sample."""
        length, sample = super()._short_length(), self.manifest.beats
        return max(length - length % sample, sample) if self.rng.random() < 0.5 else length


class WindowFirmware(Firmware):
    may_start_again = False  # that would be one more sample

    def _lead_up(self, number: int) -> Iterator[Access]:
        """All but the last sample of a window, at times after some of another that is given up."""
        rng, manifest, offsets = self.rng, self.manifest, self.board.offsets
        if rng.random() < _RESTART_SHARE:
            for _ in range(rng.choice([0, 1, manifest.samples - 1, rng.randrange(manifest.samples)])):
                yield self._noise(self.board.last_word)
            yield self._noise(offsets["restart"])
        for offset, word in zip(cycle(self.row_words), self.board.exchange.rows[number].beats[: -manifest.beats]):
            yield Access(offset, word)
