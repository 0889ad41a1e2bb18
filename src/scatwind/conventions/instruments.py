"""The two scatterometers, and the satellites that carried them."""

from dataclasses import dataclass

BEAMS = ("fore", "mid", "aft")
SIMULATED = "simulated"


@dataclass(frozen=True)
class Instrument:
    """Nominal geometry and noise. The mappings are keyed by cell spacing in km."""

    name: str
    sides: int
    cells: dict[float, int]
    usual_kp: dict[float, float]
    altitude_km: float
    inclination_deg: float
    period_s: float
    inner_cell_km: float  # from the ground track to the nearest cell
    platforms: dict[str, str]  # values of the `platform` attribute, and how OSI SAF's files spell them
    service: str  # in OSI SAF's file names
    wmo_code: int  # in BUFR's code table 0 02 019
    misfit_scale: float  # the table search gives an alias a probability of exp(−normalised misfit / this)
    offset_db: tuple[float, ...] = (0.0,)  # its excess over CMOD5.N in powers of incidence, constant first
    calibrated_tables: str | None = None  # the quality tables that go with its shipped calibration

    def nearest_spacing_km(self, spacing_km: float) -> float:
        """The spacing of the product that is most like one of this spacing."""
        return min(self.cells, key=lambda own: abs(own - spacing_km))


ASCAT = Instrument(
    name="ascat",
    sides=2,
    cells={25.0: 42, 12.5: 82},
    usual_kp={25.0: 0.022, 12.5: 0.045},
    altitude_km=827.0,
    inclination_deg=98.7,
    period_s=6082.0,
    inner_cell_km=375.0,
    platforms={"metop-a": "MetOp-A", "metop-b": "MetOp-B", "metop-c": "MetOp-C"},
    service="eps",
    wmo_code=190,
    misfit_scale=1.5,
    # KNMI's "CMOD6"
    offset_db=(1.00557711e-2, 2.63968952e-2, -1.36487705e-3, 2.33507248e-5, 1.20736387e-7, -4.60930473e-9),
    calibrated_tables="metop",
)
ERS = Instrument(
    name="ers",
    sides=1,
    cells={25.0: 19, 12.5: 41},
    usual_kp={25.0: 0.05, 12.5: 0.08},
    altitude_km=785.0,
    inclination_deg=98.52,
    period_s=6036.0,
    inner_cell_km=225.0,
    platforms={"ers-1": "ERS-1", "ers-2": "ERS-2"},
    service="esa",
    wmo_code=142,
    misfit_scale=2.0,
)
INSTRUMENTS = {instrument.name: instrument for instrument in (ASCAT, ERS)}
#: The instrument that each satellite carried, and the satellite's name in OSI SAF's files.
CARRIED_BY = {platform: each for each in INSTRUMENTS.values() for platform in each.platforms}
PLATFORM_LABELS = {platform: each.platforms[platform] for platform, each in CARRIED_BY.items()}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def platform_name(spelling: str) -> str:
    """Our name for a satellite, from "MetOp-A", "metopa" and the like. Other names pass unchanged."""
    return next((name for name in PLATFORM_LABELS if _letters(name) == _letters(spelling)), spelling)


def platform_slug(platform: str) -> str:
    """A platform as it stands in a file name: ASCII letters and digits only."""
    return _letters(platform.encode("ascii", "ignore").decode())[:32] or "unknown"
