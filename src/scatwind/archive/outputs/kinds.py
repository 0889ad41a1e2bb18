"""Which further outputs the settings ask for."""

from scatwind.archive.outputs.cube import CUBE
from scatwind.archive.outputs.day_maps import DAY_MAP
from scatwind.archive.outputs.exports import BUFR, TABLE
from scatwind.archive.outputs.means import DAILY_MEAN, MONTHLY_MEAN
from scatwind.archive.outputs.storms import STORM_FIXES
from scatwind.archive.outputs.target import Kind
from scatwind.archive.settings import Outputs


def switched_on(settings: Outputs) -> list[Kind]:
    """The most urgent first, and each after any that it is made from."""
    switches = {
        BUFR: settings.bufr,
        TABLE: settings.table != "none",
        STORM_FIXES: settings.storms,
        DAY_MAP: settings.html,
        DAILY_MEAN: settings.means != "none",
        MONTHLY_MEAN: settings.means == "monthly",
        CUBE: settings.zarr,
    }
    return [kind for kind, is_on in switches.items() if is_on]
