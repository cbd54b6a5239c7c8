"""How the pages and figures that popgate wrote are told from other files."""

from ..construct.support.files import OutputKind


def page_mark(title: str) -> bytes:
    """The head that ``page.html`` gives a page whose title starts with these words."""
    return rb"<!doctype html>.{,500}<title>%s.*<nav><b>popgate</b>" % title.encode()


EXPLANATION = OutputKind("a page from popgate explain", (page_mark("The model of "),))

# Matplotlib names itself in a figure unless it is told not to, as `plots.render` tells it.
FIGURE = OutputKind(
    "a popgate figure",
    (
        rb"\x89PNG.{8}IHDR.{21}pHYs(\0\0\x17\x12|\0\0\x1e\xc2){2}.{9}IDAT",  # at 150 or 200 dots an inch; no text
        rb"%PDF-1\.4\n%\xac\xdc \xab\xba.*obj\n<< *>>\nendobj\nxref",  # Matplotlib's header, and empty information
    ),
)
