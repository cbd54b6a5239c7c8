"""Tables, the model and its file, the trainers, and the arithmetic of LUT costs."""

import lazy_loader

from .support.caches import find_caches

find_caches()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
