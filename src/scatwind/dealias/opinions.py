"""Pooling several opinions on the prior, since any one can be sure and wrong on real σ0.

The main network reads fine patterns, some of which only simulations have, and it errs in other places when it
reads the rows backwards. The plain one is small, and briefly trained on errors like those of real σ0 alone.
"""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from scatwind.conventions.instruments import ASCAT, ERS
from scatwind.dealias.belief import HARMONICS
from scatwind.dealias.channels import planes_of
from scatwind.dealias.prior import PriorNetwork
from scatwind.dealias.strip import Image
from scatwind.retrieval import stored

#: A forecast that fits has a say of its own, in the first harmonic. From 2.5 to 6, simulations gain alike.
ANALYSIS_GAIN = 4.0


@cache
def _shipped(name: str) -> PriorNetwork:
    return PriorNetwork.from_dict(stored.shipped(name, "dealiaser"))


class Opinion(NamedTuple):
    network: str
    backwards: bool
    share: float

    def prior(self, image: Image, device: torch.device) -> Tensor:
        prior = _shipped(self.network).on(device)(image.backwards() if self.backwards else image).cpu()
        return prior.flip(1) * torch.tensor([1, -1] * HARMONICS)[:, None, None] if self.backwards else prior


class Panel(NamedTuple):
    opinions: tuple[Opinion, ...]
    light_wind_trust: float = 1.0  # scales what σ0 says of a light wind's sense
    season_trust: float = 1.0  # scales the season's departure from the year's usual wind

    def prior(self, image: Image, device: torch.device) -> Tensor:
        """The harmonics of each cell's log prior, as (harmonic, row, cell)."""
        prior = torch.stack([each.share * each.prior(image, device) for each in self.opinions]).sum(0)
        prior[:2] += ANALYSIS_GAIN * torch.from_numpy(image.cells[planes_of("analysis")])
        return prior


def _both_ways(network: str, share: float) -> tuple[Opinion, ...]:
    return Opinion(network, False, share / 2), Opinion(network, True, share / 2)


#: In light winds, real ASCAT σ0 misleads more than simulations do. It is played down, and so is the
#: season, which would otherwise outrank it. No real ERS σ0 has been seen, and its weaker evidence cannot
#: spare such caution.
PANELS = {
    ASCAT.name: Panel(
        (*_both_ways("dealiaser", 0.5), Opinion("dealiaser_plain", False, 0.5)),
        light_wind_trust=0.2,
        season_trust=0.75,
    ),
    ERS.name: Panel(_both_ways("dealiaser", 1.0)),
}
