"""Readers state a cause. The file's name is added here, once."""

from collections.abc import Iterator
from contextlib import contextmanager

from scatwind.errors import InputError


@contextmanager
def naming(name: object, kind: type[InputError] = InputError) -> Iterator[None]:
    """Raise any input error of the block again as a `kind`, with `name` before its cause."""
    try:
        yield
    except InputError as error:
        raise (type(error) if isinstance(error, kind) else kind)(f"{name}: {error}") from error.__cause__
