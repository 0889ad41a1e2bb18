"""Storm fixes as CSV, as GeoJSON, and as lines of an ATCF f-deck."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from scatwind.conventions.instruments import platform_slug
from scatwind.conventions.nautical import QUADRANTS, THRESHOLDS_KT
from scatwind.io.files.atomic import write_text
from scatwind.io.tables.writing import write_table

SCATTEROMETER_FORMAT, HEIGHT_M, SITE = 31, 10, "SCATW"
NO_NUMBER = "00"  # which no storm has, so that the line joins no deck by mistake
#: By the start of the platform's name.
FIX_TYPES = {"metop": "ASCT", "ers": "ERS2", "oceansat": "OSCT"}
MODIFIERS = {"": "", "edge": "E", "land": "C", "both": "B"}
GOOD, FAIR, POOR = 1, 2, 3
GOOD_CENTRE_KM, FAIR_CENTRE_KM = 20.0, 50.0
#: The scatterometer's own section: rain, rain rate, process, waves, temperature, two pressures and seas; the
#: satellite; and a second set of radii, with their threshold, code, modifiers and confidence.
BEFORE_SATELLITE, AFTER_SATELLITE = (1, 3, 6, 2, 4, 4, 4, 3), (3, 4, *[4] * 8, *[1] * 8, 1)


def _basin(lat: float, lon: float) -> str:
    """Central America is taken as a straight line."""
    if lat < 0:
        return "SH"
    if lon > 30:
        return "IO" if lon < 100 else "WP"
    return "CP" if lon < -140 else "EP" if lon < max(-100, -70 - 1.5 * lat) else "AL"


def _hundredths(degrees: float, hemispheres: str) -> str:
    return f"{round(100 * abs(degrees))}{hemispheres[degrees < 0]}"


def _whole(number: float) -> int | str:
    return "" if pd.isna(number) else round(number)


def _atcf_lines(fix: pd.Series) -> Iterator[str]:
    """One line for each threshold that is reached, and at least that of gales."""
    numbered = re.fullmatch(r"([A-Z]{2})(\d\d)\d{4}", fix["storm_id"])
    basin, number = numbered.groups() if numbered else (_basin(fix["lat"], fix["lon"]), NO_NUMBER)
    satellite, has_centre = platform_slug(fix["platform"]), fix["centre"] != "track"
    fix_type = next((code for start, code in FIX_TYPES.items() if satellite.startswith(start)), "UNKN")
    error_km = fix["centre_error_km"]
    centre_confidence = GOOD if error_km <= GOOD_CENTRE_KM else FAIR if error_km <= FAIR_CENTRE_KM else POOR
    for knots in THRESHOLDS_KT:
        radii, cuts = ([fix[f"r{knots}_{q}_{part}"] for q in QUADRANTS] for part in ("nmi", "cut"))
        if knots > THRESHOLDS_KT[0] and fix["max_wind_kt"] < knots:
            return
        is_whole = not any(cuts) and pd.notna(radii).all()
        sees_core = is_whole and fix["centre"] == "seen"
        fields = [
            (basin, 2),
            (number, 2),
            (f"{fix['time']:%Y%m%d%H%M}", 12),
            (SCATTEROMETER_FORMAT, 3),
            (fix_type, 4),
            ("CIR" if has_centre else "R", 10),
            ("", 1),  # nothing is flagged
            (_hundredths(fix["lat"], "NS"), 5),
            (_hundredths(fix["lon"], "EW"), 6),
            (HEIGHT_M, 5),
            (centre_confidence, 1),
            (int(fix["max_wind_kt"]), 3),
            (FAIR if sees_core else POOR, 1),  # never good, as it is a lower bound
            *(("", width) for width in (4, 1, 4)),  # pressure
            (knots, 3),
            ("NEQ", 4),
            *((_whole(radius), 4) for radius in radii),
            *((MODIFIERS[cut], 1) for cut in cuts),
            (GOOD if sees_core else FAIR if is_whole else POOR, 1),
            (_whole(fix["max_wind_radius_nmi"]), 3),
            *(("", width) for width in (3, 1)),  # eye and subregion
            (SITE, 5),
            ("", 3),  # initials
            *(("", width) for width in BEFORE_SATELLITE),
            (satellite.upper()[:6], 6),
            *(("", width) for width in AFTER_SATELLITE),
        ]
        yield "".join(f"{value:>{width}}, " for value, width in fields) + "peak is a lower bound\n"


def write_fixes(fixes: pd.DataFrame, stem: Path) -> list[Path]:
    """Write the table of `find_storms` as `stem` with .csv, .geojson and .atcf, each whole or not at all."""
    csv, geojson, atcf = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "geojson", "atcf"))
    write_table([fixes], csv)
    write_table([fixes], geojson)
    write_text(atcf, "".join(line for _, fix in fixes.iterrows() for line in _atcf_lines(fix)))
    return [csv, geojson, atcf]
