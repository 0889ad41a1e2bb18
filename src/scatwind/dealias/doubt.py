"""When a direction is in too much doubt to be used."""

from scatwind.conventions.arrays import BoolArray, FloatArray

LEAST_CONFIDENCE = 0.95
#: A lighter wind has little direction to lose, and leaving out the calms would raise every mean speed.
LEAST_SPEED = 4.0


def doubtful(speed: FloatArray, confidence: FloatArray) -> BoolArray:
    return (speed > LEAST_SPEED) & (confidence < LEAST_CONFIDENCE)
