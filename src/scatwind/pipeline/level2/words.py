"""The values of `model` and `calibration` that are words and not files, in any letter case."""

SHIPPED, CLASSIC_MODEL = "shipped", "mle"
AUTO, NO_CALIBRATION = "auto", "none"


_MODELS = {SHIPPED: None, CLASSIC_MODEL: CLASSIC_MODEL}
_CALIBRATIONS = {AUTO: AUTO, SHIPPED: AUTO, NO_CALIBRATION: NO_CALIBRATION}


def model_choice[Other](model: Other) -> Other | str | None:
    """None for the shipped model, "mle" for the table search, and anything else as it is."""
    return _MODELS.get(model.strip().lower(), model) if isinstance(model, str) else model


def calibration_choice[Other](calibration: Other | None) -> Other | str:
    """The word "auto" or "none", and anything else as it is."""
    if isinstance(calibration, str):
        return _CALIBRATIONS.get(calibration.strip().lower(), calibration)
    return NO_CALIBRATION if calibration is None else calibration
