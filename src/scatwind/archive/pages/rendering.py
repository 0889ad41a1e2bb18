"""Filling the pages' templates. Every value is escaped."""

from functools import cache
from typing import Any

import jinja2


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("scatwind.archive"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )


def render(template: str, name: str, **values: Any) -> str:
    """`name` is the page's path in the tree. Links start from `root`."""
    return _templates().get_template(template).render(values, root="../" * name.count("/"))
