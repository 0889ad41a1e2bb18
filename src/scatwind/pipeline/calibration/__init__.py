"""Fitting calibrations: offsets against a forecast, and from orbits alone the departure and the tilt."""
