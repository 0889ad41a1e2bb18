"""Saying what was lost from a file whose whole parts were kept."""

from collections.abc import Sequence

import xarray as xr


def lost_parts(part: str, offsets: Sequence[int]) -> str | None:
    """One line about the messages or records, at these byte offsets, that could not be read."""
    if len(offsets) > 1:
        return f"{part}s are damaged or cut short in {len(offsets)} places, from byte {min(offsets)}"
    return f"the {part} at byte {offsets[0]} is damaged or cut short" if offsets else None


def with_damage(swath: xr.Dataset, damage: str | None) -> xr.Dataset:
    """Add to the attribute `damage`."""
    if not damage:
        return swath
    return swath.assign_attrs(damage="; ".join(filter(None, [damage, swath.attrs.get("damage")])))
