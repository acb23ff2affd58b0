"""The templates, in which every value is escaped unless it is `Markup`."""

import re
from functools import cache
from typing import Any

import jinja2

from biocap_core.app.report.names import columns
from biocap_core.io.results_folder import GENERATOR

# In Latin letters.
_MAX_UNBROKEN_WIDTH = 14


def slug(heading: str) -> str:
    """``The paper's figures`` as ``the-papers-figures``."""
    return re.sub(r"\W+", "-", heading.lower().replace("'", "")).strip("-")


@cache
def templates() -> jinja2.Environment:
    """Those of the package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals["generator"] = GENERATOR
    environment.filters["slug"] = slug
    environment.tests["short"] = lambda words: columns(words) <= _MAX_UNBROKEN_WIDTH
    return environment


def macros() -> Any:
    """The macros of pieces.html, as functions."""
    return templates().get_template("pieces.html").module
