"""Both steps: from a swath to winds."""

import xarray as xr

from scatwind.pipeline.level2.ambiguity import Background, SurfaceChoice, remove_ambiguity
from scatwind.pipeline.level2.choices import CalibrationChoice, ModelChoice
from scatwind.pipeline.level2.inversion import invert


def retrieve(
    swath: xr.Dataset,
    background: Background = None,
    model: ModelChoice = None,
    calibration: CalibrationChoice = "auto",
    dealias: str = "auto",
    *,
    surface: SurfaceChoice = None,
    device: str = "cpu",
) -> xr.Dataset:
    """Turn a swath into Level 2 winds: `invert`, then `remove_ambiguity`, which describe the parameters."""
    return remove_ambiguity(
        invert(swath, model, calibration, device=device), background, dealias, surface=surface, device=device
    )
