"""The error that a bad question raises."""

from scatwind.errors import FitError


class QueryError(FitError):
    """A name or state is unknown, the evidence is impossible, or the network is too dense to solve."""
