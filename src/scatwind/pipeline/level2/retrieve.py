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
    """Turn a swath into Level 2 winds: `invert`, then `remove_ambiguity`.

    Parameters
    ----------
    swath
        From `open_swath`, or any Dataset in the swath schema. If it is backed by Dask, so is the result.
    background
        A forecast of the 10 m wind: GRIB or NetCDF files, or a Dataset. By default the swath's own, if it has
        one. None is needed.
    model
        "shipped" or None for the instrument's network, "mle" for the classic table search, or a trained model
        or its file.
    calibration
        "auto" for the platform's shipped calibration, if it has one; "none" or None; or a calibration or its
        file.
    dealias
        "auto", "2dvar" or "median".
    surface
        Sea ice or SST, in the same forms as `background`. Wherever it has a value it decides what is ice.
    device
        Where torch runs the networks, such as "cuda".

    Returns
    -------
    xarray.Dataset
        Level 2, on (NUMROWS, NUMCELLS). `wind_speed` is the equivalent-neutral wind at 10 m in m/s, and
        `wind_dir` the direction blown towards, in degrees clockwise from north. `wvc_quality_flag` says which
        winds to trust.

    Examples
    --------
    >>> l2 = scatwind.retrieve(scatwind.open_swath("orbit.bfr"))
    >>> l2.to_netcdf("winds.nc")
    """
    return remove_ambiguity(
        invert(swath, model, calibration, device=device), background, dealias, surface=surface, device=device
    )
