from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr
from support.passes import ORBIT_ROWS, make_pass, steady

from scatwind.pipeline.level3.files import GridKey, grid_files, grids_fed
from scatwind.pipeline.level3.folder import Folder
from scatwind.pipeline.level3.mesh import make_mesh
from scatwind.runtime.executor import Executor


def saved(folder, *passes):
    paths = [folder / f"{number}.nc" for number in range(len(passes))]
    for path, l2 in zip(paths, passes, strict=True):
        l2.to_netcdf(path)
    return paths


def test_the_grids_that_a_pass_feeds(tmp_path):
    l2 = make_pass(rows=range(ORBIT_ROWS // 2), node_time="2020-01-15T23:50")
    keys = [
        GridKey("2020-01-15", "metop-b", "ascending"),
        GridKey("2020-01-16", "metop-b", "ascending"),
        GridKey("2020-01-16", "metop-b", "descending"),
    ]
    assert grids_fed(l2) == grids_fed(*saved(tmp_path, l2)) == keys
    l2.wind_speed[400:] = np.nan
    assert grids_fed(l2) == keys[:2]


def test_the_order_of_the_inputs_changes_no_byte(tmp_path):
    later = make_pass(steady(5, 0), node_lon=102, node_time="2020-01-15T13:00")
    paths = saved(tmp_path, make_pass(steady(3, 0)), later)
    [one], [other] = (
        grid_files(order, Folder(tmp_path / name, make_mesh(2)), pool=Executor())
        for name, order in (("one", paths), ("other", paths[::-1]))
    )
    assert one.read_bytes() == other.read_bytes()


def test_runs_at_the_same_time_lose_nothing(tmp_path):
    passes = [make_pass(node_lon=40 * hour, node_time=f"2020-01-15T0{hour}:00") for hour in range(1, 5)]
    folder = Folder(tmp_path / "l3", make_mesh(2))
    with ThreadPoolExecutor(len(passes)) as threads:
        runs = threads.map(
            lambda path: list(grid_files([path], folder, pool=Executor())), saved(tmp_path, *passes)
        )
        [product] = {path for written in runs for path in written}
    hours = xr.load_dataset(product).measurement_time.dt.round("h").dt.hour
    assert np.unique(hours.fillna(0)).tolist() == [0, 1, 2, 3, 4]
