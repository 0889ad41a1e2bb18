"""From a swath's arrays to the Level 2 fields that each cell's own σ0 decides."""

import numpy as np
import torch

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.flags import Flag, bits_where
from scatwind.conventions.level2 import MAX_ALIASES, MAX_SPEED
from scatwind.retrieval.compiled import compiled
from scatwind.retrieval.density import KERNEL_FIELDS
from scatwind.retrieval.land import MOST_LAND, Footprints, shore_of
from scatwind.retrieval.model import Inverter
from scatwind.retrieval.residuals import cone_residuals
from scatwind.retrieval.tables import tables_of
from scatwind.retrieval.tilt import Tilt
from scatwind.retrieval.triplets import Triplets

SIMD_CELLS = 128
#: With a power of two, the rows of an array would compete for the same lines of the cache.
BATCH_CELLS = {"cpu": 383 * SIMD_CELLS, "cuda": 1 << 19}
ALIAS_FIELDS = ("alias_speed", "alias_dir", "alias_probability")
CELL_FIELDS = ("first_residual", "second_residual", "bs_distance", "ice_evidence", "ice_age")
FIELDS = (*KERNEL_FIELDS, *ALIAS_FIELDS, *CELL_FIELDS, "wvc_quality_flag")


def whole_triplets(triplets: Triplets, usable: BoolArray) -> BoolArray:
    """Where all three beams were measured and are usable."""
    good = usable & np.isfinite(
        triplets.sigma0_db + triplets.incidence_deg + triplets.look_azimuth_deg + triplets.kp
    )
    return good[..., 0] & good[..., 1] & good[..., 2]


@compiled
def _spread(values: FloatArray, cells: IntArray, edges: IntArray, out: FloatArray, start: int) -> None:
    """Put the columns of `values` at `cells` of `out`, and NaN between them from `start` on.

    From each of the `edges` to the next, the cells are consecutive.
    """
    for row in range(len(values)):
        done = start
        for run in range(len(edges) - 1):
            first, size = cells[edges[run]], edges[run + 1] - edges[run]
            gap, source, target = out[row, done:first], values[row, edges[run] :], out[row, first:]
            for i in range(len(gap)):
                gap[i] = np.nan
            for i in range(size):
                target[i] = source[i]
            done = first + size


def _solve(
    inverter: Inverter, triplets: Triplets, lat: FloatArray, tilt: Tilt | None, device: torch.device
) -> tuple[dict[str, FloatArray], IntArray]:
    """The fields of some sea cells, each with the cell as its last axis, and their flags."""
    solution = inverter.solve(triplets, device=device)
    fields = dict(zip(KERNEL_FIELDS, solution.kernels, strict=True))
    fields |= zip(
        ALIAS_FIELDS, (solution.alias_speed, solution.alias_to_deg, solution.alias_probability), strict=True
    )
    for rank, name in enumerate(("first_residual", "second_residual")):
        fields[name], _ = cone_residuals(
            inverter.function, triplets, solution.alias_speed[rank], solution.alias_to_deg[rank]
        )
    screened, flags = tables_of(inverter).screen(
        triplets, lat=lat, speed=solution.alias_speed[0], residual_db=fields["first_residual"]
    )
    if tilt:
        for name in ("kernel_speed", "alias_speed"):
            speed = fields[name] - tilt.excess(fields[name], triplets.incidence_deg[:, 1])
            fields[name] = speed.clip(0, MAX_SPEED, out=speed)
    return fields | screened, flags | bits_where(solution.out_of_range, Flag.INVERSION_FAILED | Flag.REJECTED)


def invert_cells(
    inverter: Inverter,
    triplets: Triplets,
    footprints: Footprints,
    *,
    usable: BoolArray,
    tilt: Tilt | None,
    device: torch.device,
) -> dict[str, np.ndarray]:
    """Invert the sea cells among (row, cell, beam) triplets, and return the `FIELDS`."""
    land_fraction, whole = footprints.land_fraction, whole_triplets(triplets, usable)
    shape, count, shore = whole.shape, whole.size, shore_of(triplets, whole, footprints)
    flags = bits_where(~whole, Flag.NO_TRIPLET) | bits_where(land_fraction > 0, Flag.LAND)
    flags |= np.int32(Flag.MONITORING_UNUSED)
    sizes = dict.fromkeys(KERNEL_FIELDS, inverter.kernels) | dict.fromkeys(ALIAS_FIELDS, MAX_ALIASES)
    # One large array gets huge pages. Many small ones would spend a third of the time on page faults.
    planes = sizes | dict.fromkeys(CELL_FIELDS, 1)
    ends = np.cumsum(list(planes.values()))
    out = dict(zip(planes, np.split(np.empty((ends[-1], count), np.float32), ends[:-1]), strict=True))

    sea, done = np.flatnonzero(whole & ~(land_fraction > MOST_LAND)), 0
    # SIMD and scalar code round differently. So that chunks change nothing, no odd cells are left.
    sea = np.append(sea, sea[-1:].repeat(-sea.size % SIMD_CELLS))
    batch = BATCH_CELLS.get(device.type, BATCH_CELLS["cpu"])
    for start in range(0, sea.size, batch):
        cells = sea[start : start + batch]
        measured = Triplets(*(values.reshape(-1, 3).take(cells, 0) for values in triplets))
        coastal = np.flatnonzero(land_fraction.take(cells) > 0)
        ashore = np.searchsorted(shore.cells, cells[coastal])
        measured.sigma0_db[coastal], measured.kp[coastal] = shore.sigma0_db[ashore], shore.kp[ashore]
        fields, found = _solve(inverter, measured, footprints.lat.take(cells), tilt, device)
        speed, sd = (fields[name][:, coastal] for name in ("kernel_speed", "kernel_speed_sd"))
        fields["kernel_speed_sd"][:, coastal] = np.hypot(sd, speed * shore.speed_error[ashore])
        failed = shore.failed(ashore, fields["alias_speed"][0, coastal])
        found[coastal] |= bits_where(failed, Flag.NOISY_BEAM | Flag.REJECTED)
        flags.reshape(-1)[cells] |= found
        edges = np.concatenate([[0], np.flatnonzero(np.diff(cells) != 1) + 1, [cells.size]])
        for name, values in fields.items():
            rows = np.ascontiguousarray(values, np.float32).reshape(-1, cells.size)
            _spread(rows, cells, edges, out[name], done)
        done = cells[-1] + 1
    for values in out.values():
        values[:, done:] = np.nan

    result: dict[str, np.ndarray] = {name: out[name].reshape(size, *shape) for name, size in sizes.items()}
    result |= {name: result[name].transpose(1, 2, 0) for name in ALIAS_FIELDS}
    return result | {name: out[name].reshape(shape) for name in CELL_FIELDS} | {"wvc_quality_flag": flags}
