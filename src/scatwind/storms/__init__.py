"""Storm fixes from Level 2: a cyclone's centre, peak and radii. Nothing here opens a file or draws."""

from scatwind.storms.fixes import find_storms

__all__ = ["find_storms"]
