"""The text that goes with a converted design: the module of one LUT, the test bench, the C and the data sheet."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..construct.support.wording import percent
from .options import HardwareOptions


def _markdown(text: str) -> str:
    return re.sub(r"[^\w ,=+-]|_", lambda match: f"&#{ord(match[0])};", text)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["markdown"] = _markdown
    environment.filters["percent"] = percent
    environment.filters["hex"] = "0x{:08x}u".format
    return environment


def render(template: str, options: HardwareOptions, **values: Any) -> str:
    return _templates().get_template(template).render(name=options.name, options=options, **values)


@cache
def lut_files(options: HardwareOptions, size: int) -> dict[str, str]:
    """The module ``NAME__lutN``, which is one LUT that synthesis keeps whole, and what it needs, by file name."""
    files = {f"{options.name}__lut{size}.v": render("lut.v", options, size=size)}
    return files | ({f"{options.name}__keep.v": render("keep.v", options)} if options.target == "generic" else {})


@cache
def state_files(options: HardwareOptions) -> dict[str, str]:
    """The module ``NAME__state``, which is one flip-flop with an enable and a synchronous clear, by file name."""
    return {f"{options.name}__state.v": render("state.v", options)}
