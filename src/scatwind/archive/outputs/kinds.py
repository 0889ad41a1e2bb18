"""Which further outputs the settings ask for."""

from scatwind.archive.outputs.exports import BUFR, TABLE
from scatwind.archive.outputs.means import DAILY_MEAN, MONTHLY_MEAN
from scatwind.archive.outputs.target import Kind
from scatwind.archive.settings import Outputs


def switched_on(settings: Outputs) -> list[Kind]:
    """The most urgent first, and each after any that it is made from."""
    switches = {
        BUFR: settings.bufr,
        TABLE: settings.table != "none",
        DAILY_MEAN: settings.means != "none",
        MONTHLY_MEAN: settings.means == "monthly",
    }
    return [kind for kind, is_on in switches.items() if is_on]
