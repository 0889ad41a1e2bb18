"""The words on a picture: what measured, when, where, and whose data it is."""

from collections.abc import Iterable, Sequence

import numpy as np

from scatwind.conventions.arrays import TimeArray
from scatwind.conventions.level3 import ASCENDING, DESCENDING, LIST_SEPARATOR
from scatwind.conventions.version import __version__
from scatwind.plot.sources import Drawable

SEPARATOR = "  ·  "


def _listed(names: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(str(name) for name in names if name))


def position_text(lat: float, lon: float) -> str:
    lat, lon = round(float(lat), 2), round((float(lon) + 180) % 360 - 180, 2)
    north_south = "N" if lat > 0 else "S" if lat < 0 else ""
    east_west = "" if abs(lon) in (0, 180) else "E" if lon > 0 else "W"
    return f"{abs(lat):g}°{north_south} {abs(lon):g}°{east_west}"


def period_text(times: TimeArray) -> str:
    """Such as "2017-02-20 04:15 to 05:56 UTC"."""
    known = times[~np.isnat(times)]
    if not known.size:
        return "time unknown"
    start, end = (str(np.datetime_as_string(t, "m")).replace("T", " ") for t in (known.min(), known.max()))
    if start == end:
        return f"{start} UTC"
    return f"{start} to {end.removeprefix(start.split()[0]).strip()} UTC"


def when_text(sources: Sequence[Drawable], times: TimeArray) -> str:
    """The period of these times; for grids, also which passes went into them, and how."""
    attrs = [source.dataset.attrs for source in sources]
    if all(source.is_mean for source in sources) and not np.isnat(times).all():
        monthly = attrs[0].get("time_period") == "month"
        ends = np.datetime_as_string(np.array([np.nanmin(times), np.nanmax(times)]), "M" if monthly else "D")
        return f"{'monthly' if monthly else 'daily'} mean, {' to '.join(dict.fromkeys(ends))} UTC"
    passes = {each.get("pass_direction") for each in attrs}
    return period_text(times) + (f", {passes.pop()} passes" if passes in ({ASCENDING}, {DESCENDING}) else "")


def instruments_text(sources: Sequence[Drawable]) -> str:
    return _listed(source.label + " (unchecked: no flags)" * source.unchecked for source in sources)


def credit_text(sources: Sequence[Drawable], *more: str) -> str:
    """The files, their maker, and the program that drew them."""
    files = list(dict.fromkeys(source.file_name for source in sources if source.file_name))
    attrs = (source.dataset.attrs for source in sources)
    named = (str(each.get("input_institution", each.get("institution", ""))) for each in attrs)
    makers = _listed(
        name for text in named for name in text.split(LIST_SEPARATOR) if name not in ("scatwind", "unknown")
    )
    parts = [f"scatwind {__version__}", makers and f"Data: {makers}", *more]
    parts.append(f"{len(files)} files" if len(files) > 1 else _listed(files))
    return SEPARATOR.join(part for part in parts if part)
