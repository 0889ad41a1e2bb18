"""Comparing Level 2 and Level 3 winds with a forecast, a labelled swath, another satellite or buoys."""

from scatwind.pipeline.validation.compare import collocate, validate, validate_pairs

__all__ = ["collocate", "validate", "validate_pairs"]
