"""The probability that rain has spoilt a cell's wind, from its surroundings.

Rain adds an echo that one cell cannot tell from more wind. But a shower is a narrow hump in the speed, where
a front is a step and a storm is broad or strong. It is also the same from every side, so it pulls the aliases
towards the one direction whose triplet is most even, and off the cone. A hybrid Bayesian network weighs these
signs.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from scatwind import motbf
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.motbf.networks.variables import Continuous
from scatwind.retrieval.surroundings import Surroundings

SPOILT, INSTRUMENT = "spoilt", "instrument"  # the network's discrete variables
SPOILT_FROM = 2.0  # m/s that rain adds
RAIN_FROM = 0.1  # the probability at which a cell is flagged
STORMY_FROM = 14.0  # m/s under the hump. The sea is then too bright for rain to add much
#: Rain that is heavy enough to feign a gale of this speed also drives its triplets this far into the cone.
GALE, CLOUDBURST_DISTANCE = 17.2, 1.5
NOISE_KM = 12.0  # finer cells are averaged over this, to be like those of 25 km
BESIDE_KM, NEAR_KM, WIDE_KM = 25.0, 50.0, 75.0  # a hump is what a square of the last reach does not fit under


class Signs(NamedTuple):
    """The network's continuous variables, for each cell."""

    speed: FloatArray
    hump: FloatArray  # m/s by which the speed stands above its surroundings
    highest_hump: FloatArray  # within `NEAR_KM`
    deepest_distance: FloatArray  # from the cone within `BESIDE_KM`, as a normal deviate, positive inside
    along_beam: FloatArray  # 1 if the first alias lies along the mid beam, and −1 if across it
    coherence: FloatArray  # 1 if all within `WIDE_KM` lie along one line
    latitude: FloatArray  # without its sign

    @property
    def suspicious(self) -> BoolArray:
        """Elsewhere no shower stands out, or the hump is a storm's core, and the network is not asked."""
        gale = (self.speed > GALE) & (self.deepest_distance < CLOUDBURST_DISTANCE)
        return (self.highest_hump > SPOILT_FROM) & (self.speed - self.hump < STORMY_FROM) & ~gale


def signs_of(
    around: Surroundings, *, speed: FloatArray, turn_deg: FloatArray, bs_distance: FloatArray, lat: FloatArray
) -> Signs:
    """`turn_deg` is from the mid beam to the first alias. `around` must reach `WIDE_KM`."""
    twice = np.radians(2 * turn_deg)
    along, oblique = np.cos(twice), np.sin(twice)
    x, y = around.sum(along, WIDE_KM), around.sum(oblique, WIDE_KM)
    distance = np.copysign(np.sqrt(abs(bs_distance)), bs_distance)
    if around.full(NOISE_KM) > 1:
        count = around.count(NOISE_KM)
        speed, distance, along = (around.sum(each, NOISE_KM) / count for each in (speed, distance, along))
    hump = speed - around.most(around.least(speed, WIDE_KM), WIDE_KM)
    return Signs(
        speed=speed,
        hump=hump,
        highest_hump=around.most(hump, NEAR_KM),
        deepest_distance=around.most(distance, BESIDE_KM),
        along_beam=along,
        coherence=np.sqrt(x * x + y * y) / around.count(WIDE_KM),
        latitude=abs(lat),
    )


@cache
def shipped_network() -> motbf.Network:
    resource = files("scatwind") / "data" / "rain_network.json"
    return motbf.Network.from_dict(json.loads(resource.read_bytes()))


def rain_probability(network: motbf.Network, signs: Signs, instrument: str) -> FloatArray:
    """A sign beyond any that the network has seen counts as the most extreme of those."""
    asked, probability = np.flatnonzero(signs.suspicious), np.zeros(len(signs.speed), np.float32)
    evidence: dict[str, Any] = {
        variable.name: getattr(signs, variable.name).take(asked).clip(variable.lower, variable.upper)
        for variable in network.variables
        if isinstance(variable, Continuous)
    }
    if asked.size:
        probability[asked] = network.query(SPOILT, evidence | {INSTRUMENT: instrument}).pmf(True)
    return probability
