"""The network that gives each cell a prior over direction, from all the cells around it.

One cell's σ0 says little about which way the wind blows along its axis, but thousands together say much. So
the network turns each cell's evidence into a vote along the axis, and sums the votes over the swath,
following the axis as it turns. Learned gates stop a sum at fronts, calms and coasts. Convolutions between the
sums read the local pattern. It reads three cells of a row as one column, which saves two thirds of the work.
Nothing is strided along the track, so the result does not depend on where a granule starts.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from scatwind.dealias.belief import HARMONICS
from scatwind.dealias.channels import AT_CELLS, AT_COLUMNS, planes_of
from scatwind.dealias.strip import BLOCK_ROWS, FOLD, GAP_ROWS, Image
from scatwind.dealias.sweeps import sweep
from scatwind.retrieval.network import Network

VOTES, LANES = 8, 16  # the other lanes sum plain numbers, such as how well the forecast fits
WIDEST_GATE = 0.975  # along the track, a vote fades by e in 1,000 km at the most
PRIOR_GAIN = 3.0
ACROSS, ALONG = 1, 0  # dimensions of the network's values, which are (row, column, channel)


class _Lanes(NamedTuple):
    """For each lane: the axis to vote along, and the sense and limit of the gates in each direction."""

    x: Tensor
    y: Tensor
    across: Tensor
    along: Tensor

    @classmethod
    def of(cls, axis: Tensor, sea: Tensor) -> _Lanes:
        def lanes(of_votes: Tensor, of_numbers: float) -> Tensor:
            return functional.pad(of_votes.expand(-1, -1, VOTES), (0, LANES - VOTES), value=of_numbers)

        def sense(dim: int) -> Tensor:
            return lanes(1 - 2.0 * ((axis * axis.roll(1, dim)).sum(-1, keepdim=True) < 0), 1)

        x, y = axis.split(1, -1)
        unbroken = sea * sea.roll(1, ALONG)
        return cls(lanes(x, 1), lanes(y, 0), sense(ACROSS), WIDEST_GATE * unbroken * sense(ALONG))


def _dense(values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear map run as a 1×1 convolution, for which oneDNN is up to twice as fast as MKL's product.

    torch hands it to oneDNN only in a batch of 16 images or more.
    """
    image = values.reshape(BLOCK_ROWS, -1, 1, values.shape[-1]).permute(0, 3, 1, 2)
    result = functional.conv2d(image, weight[..., None, None], bias)
    return result.permute(0, 2, 3, 1).reshape(*values.shape[:-1], -1)


class _Dense(nn.Linear):
    def forward(self, values: Tensor) -> Tensor:
        return _dense(values, self.weight, self.bias)


class _Convolution(nn.Linear):
    """A 3×3 convolution, whose weights are one matrix, for the optimiser. Its rows are `dilation` apart."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__(9 * width, width)
        self.reach = (dilation, 1)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.weight.view(self.out_features, 3, 3, -1).permute(0, 3, 1, 2)
        image = values[None].permute(0, 3, 1, 2)
        return functional.conv2d(image, kernel, self.bias, 1, self.reach, self.reach)[0].permute(1, 2, 0)


class _Poll(nn.Module):
    """Sums across the swath and along it, in the order of `dims`."""

    scale: Tensor

    def __init__(self, width: int, dims: tuple[int, int]) -> None:
        super().__init__()
        self.dims = dims
        self.ballot, self.result = nn.Linear(width, len(_Lanes._fields) * LANES), _Dense(2 * LANES, width)
        openness = torch.linspace(0.5, 5, VOTES).repeat(LANES // VOTES)  # from two rows' reach to the widest
        biases = _Lanes(*self.ballot.bias.data.split(LANES))
        biases.across.copy_(openness - 1)
        biases.along.copy_(openness)
        self.register_buffer("scale", torch.exp(-0.6 * openness), persistent=False)

    def forward(self, values: Tensor, lanes: _Lanes) -> Tensor:
        parts = zip(self.ballot.weight.split(LANES), self.ballot.bias.split(LANES), strict=True)
        ballot = _Lanes(*(_dense(values, *part).float() for part in parts))
        votes = torch.addcmul(ballot.x * lanes.x, ballot.y, lanes.y)
        gates = {ACROSS: ballot.across.sigmoid() * lanes.across, ALONG: ballot.along.sigmoid() * lanes.along}
        for dim in self.dims:
            votes = sweep(votes, gates[dim], dim)
        votes = functional.softsign(votes * self.scale)
        return self.result(torch.cat([votes * lanes.x, votes * lanes.y], -1))


class PriorNetwork(Network):
    """Maps an `Image` to the harmonics of each cell's log prior, as (harmonic, row, cell)."""

    def __init__(self, *, width: int, rounds: int) -> None:
        super().__init__(width=width, rounds=rounds)
        self.first = _Dense(FOLD * sum(AT_CELLS.values()) + sum(AT_COLUMNS.values()), width)
        self.last = _Dense(width, (2 * HARMONICS + 1) * FOLD)
        self.convolutions = nn.ModuleList(
            _Convolution(width, (1, GAP_ROWS // 2, GAP_ROWS)[min(step, rounds - step, 2)])
            for step in range(rounds + 1)
        )
        self.mixes = nn.ModuleList(_Dense(width, width) for _ in range(rounds + 1))
        self.polls = nn.ModuleList(
            _Poll(width, (ALONG, ACROSS) if step % 2 else (ACROSS, ALONG)) for step in range(rounds)
        )

    def forward(self, image: Image) -> Tensor:
        device = self.last.weight.device
        cells = torch.from_numpy(image.cells).to(device).float()
        columns, axis, sea = (torch.from_numpy(a).to(device).float().permute(1, 2, 0) for a in image[1:])
        inputs = torch.cat([cells.unflatten(2, (-1, FOLD)).permute(1, 2, 0, 3).flatten(2), columns], -1)
        lanes, values = _Lanes.of(axis, sea), self.first(inputs)
        sea = sea.to(values.dtype)
        for step, (convolution, mix) in enumerate(zip(self.convolutions, self.mixes, strict=True)):
            values = mix(functional.silu(convolution(values * sea), inplace=not self.training)).add_(values)
            if step < len(self.polls):
                values = self.polls[step](values, lanes).add_(values)
        outputs = self.last(values).float().unflatten(2, (-1, FOLD)).permute(2, 0, 1, 3).flatten(2)
        first, higher, heed = outputs.split([2, 2 * HARMONICS - 2, 1])
        return PRIOR_GAIN * torch.cat([first + (1 + heed) * cells[planes_of("analysis")], higher])
