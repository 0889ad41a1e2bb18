"""Time every feature through Python, the command line and the flow. See docs/results/speed.md.

    python benchmarks/features.py DATA

DATA is the folder of real files that docs/contributing.md describes. Use a quiet machine.
"""

import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from costs import in_new_process, of_call, of_command, unit_s

import scatwind

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from markdown_table import print_table

FINE_ORBIT_ROWS, MANY = 3240, 10
TRAINING_STEPS = (200, 2000)
MOTBF_POINTS = (5000, 50_000, 500_000)


def write_fine_orbits(folder):
    """No real 12.5 km orbit is at hand, so these are simulated, with no forecast."""
    paths = [folder / f"{number}.nc" for number in range(MANY)]
    for number, path in enumerate(paths):
        start = f"2020-03-01T{2 * number:02d}:00"
        swath = scatwind.simulate(
            spacing_km=12.5, rows=FINE_ORBIT_ROWS, over=(20, 170 - 30 * number), start=start
        )
        swath.drop_vars(["reference_u", "reference_v"]).to_netcdf(path)
    return paths


def reading(paths):
    return lambda: scatwind.open_swath(paths)


def inverting(paths, model=None):
    return partial(scatwind.invert, scatwind.open_swath(paths), model)


def dealiasing(paths, method):
    return partial(scatwind.remove_ambiguity, inverting(paths)(), dealias=method)


def _winds(paths):
    return scatwind.retrieve(scatwind.open_swath(paths))


def writing(paths, out):
    return partial(_winds(paths).to_netcdf, out)


def file_to_file(paths, out):
    _winds(paths[0]).to_netcdf(out)  # imports all that is needed
    return lambda: [_winds(path).to_netcdf(out) for path in paths]


def gridding(paths):
    l2 = _winds(paths)
    return lambda: scatwind.grid(l2).compute()


def mapping(paths):
    l2 = _winds(paths)
    return lambda: scatwind.plot.plot_map(l2).savefig(io.BytesIO())


def retrieving(paths, rows=None):
    def job(swath):
        return scatwind.retrieve(swath.chunk(row=rows) if rows else swath).compute(scheduler="sync")

    swath = scatwind.open_swath(paths)
    job(swath.isel(row=slice(48)))  # imports all that is needed
    return partial(job, swath)


def writing_bufr(paths, out):
    return partial(scatwind.write_bufr, scatwind.open_swath(paths), _winds(paths), out)


def tabling(paths, thin_km=None):
    return partial(scatwind.to_table, _winds(paths), thin_km)


def fixing_storms(paths):
    return partial(scatwind.storms.find_storms, _winds(paths))


def training(steps):
    from scatwind.pipeline.training import TrainSettings, train

    return partial(train, TrainSettings(steps=steps))


def fitting_motbf(points):
    import numpy as np

    parent, noise = np.random.default_rng(0).standard_normal((2, points))
    return partial(scatwind.motbf.fit_conditional, parent + noise, parent)


def _mixed_table(rows):
    import numpy as np

    rng = np.random.default_rng(0)
    speed, wet = rng.gamma(4, 2, rows), rng.random(rows) < 0.2
    return {"speed": speed, "wet": wet, "residual": rng.normal(3 * wet / speed, 1)}


def fitting_network(rows):
    return partial(scatwind.motbf.fit_network, _mixed_table(rows))


def querying_network(rows):
    network, table = fitting_network(5000)(), _mixed_table(rows)
    return lambda: network.query("wet", {name: table[name] for name in ("speed", "residual")}).pmf(True)


class Bench:
    def __init__(self, unit, scratch):
        self.unit, self.scratch = unit, scratch

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def call(self, prepare, *arguments):
        return of_call(prepare, *arguments).text(self.unit)

    def command(self, *arguments, out=None):
        """Each run writes to a new folder, unless `out` is given."""
        return of_command(lambda: ["-m", "scatwind", *arguments, "--out", out or self.folder()]).text(
            self.unit
        )

    def python_rows(self, inputs):
        out = self.scratch / "l2.nc"
        for title, prepare, *options in [
            ("`open_swath`", reading),
            ("`invert`", inverting),
            ('`invert(model="mle")`', inverting, "mle"),
            *(
                (f'`remove_ambiguity(dealias="{name}")`', dealiasing, name)
                for name in ("auto", "2dvar", "median")
            ),
            ("`retrieve`", retrieving),
            ("`retrieve`, in chunks of 200 rows", retrieving, 200),
            ("`to_netcdf`", writing, out),
            ("File to file, one at a time", file_to_file, out),
            ("`write_bufr`", writing_bufr, out),
            ("`to_table`", tabling),
            ("`to_table(thin_km=100)`", tabling, 100),
            ("`find_storms`", fixing_storms),
            ("`grid`", gridding),
            ("`plot_map`, as PNG", mapping),
        ]:
            yield title, *(self.call(prepare, paths, *options) for paths in inputs)

    def command_rows(self, inputs):
        feeds, products = ([self.folder() for _ in inputs] for _ in range(2))
        for feed, paths in zip(feeds, inputs, strict=True):
            for path in paths:
                (feed / path.name).symlink_to(path.resolve())
        yield "`scatwind invert`", *(self.command("invert", feed) for feed in feeds)
        yield (
            "`scatwind retrieve`",
            *(self.command("retrieve", f, out=p) for f, p in zip(feeds, products, strict=True)),
        )
        yield "`scatwind retrieve --bufr`", *(self.command("retrieve", feed, "--bufr") for feed in feeds)
        for name in ("plot", "storms"):
            yield f"`scatwind {name}`", *(self.command(name, folder) for folder in products)
        for name, file in (("plot", "map.html"), ("export", "winds.csv"), ("export", "winds.geojson")):
            out = self.scratch / file
            yield (
                f"`scatwind {name}`, to `{out.suffix}`",
                *(self.command(name, folder, out=out) for folder in products),
            )
        yield "`scatwind grid`", *(self.command("grid", folder) for folder in products)
        grids = [self.folder() for _ in inputs]
        for folder, out in zip(products, grids, strict=True):
            subprocess.run(
                [sys.executable, "-m", "scatwind", "grid", folder, "--out", out],
                check=True,
                capture_output=True,
            )
        yield (
            "`scatwind export`, to `.zarr`",
            *(self.command("export", folder, out=folder.with_suffix(".zarr")) for folder in grids),
        )
        yield (
            "`scatwind run`: the flow, to grids and maps",
            *(self.command("run", "--input", feed, "--workers", 1) for feed in feeds),
        )

    def other_rows(self):
        yield "`scatwind --help`", of_command(lambda: ["-m", "scatwind", "--help"]).text(self.unit)
        yield (
            "Importing torch and xarray alone",
            of_command(lambda: ["-c", "import torch, xarray"]).text(self.unit),
        )
        yield "`scatwind demo`", self.command("demo")
        for steps in TRAINING_STEPS:
            (config := self.scratch / "train.toml").write_text(f"steps = {steps}\n")
            yield f"`train`, {steps:,} steps", self.call(training, steps)
            yield f"`scatwind train`, {steps:,} steps", self.command("train", config)
        for points in MOTBF_POINTS:
            yield f"`motbf.fit_conditional`, {points:,} points", self.call(fitting_motbf, points)
        for rows in MOTBF_POINTS[:2]:
            yield f"`motbf.fit_network`, 3 variables, {rows:,} rows", self.call(fitting_network, rows)
        yield (
            f"A network's `query`, {MOTBF_POINTS[-1]:,} cases",
            self.call(querying_network, MOTBF_POINTS[-1]),
        )


def main(data):
    orbit = max(data.glob("ascat/*.bfr"))
    with tempfile.TemporaryDirectory(prefix="scatwind-") as scratch:
        fine = in_new_process(write_fine_orbits, Path(scratch))
        inputs = {
            "Granule": sorted(data.glob("ascat/granules/h101*"))[3:4],
            "Orbit": [orbit],
            "12.5 km orbit": fine[:1],
            "Ten of those": fine,
        }
        bench = Bench(in_new_process(unit_s, orbit), Path(scratch))
        print(
            f"A unit is {bench.unit:.4f} s. Each figure is CPU time in units and seconds, and peak memory.\n"
        )
        print_table(["Python, warm", *inputs], bench.python_rows(inputs.values()))
        print_table(["Commands, cold", *inputs], bench.command_rows(inputs.values()))
        print_table(["Other jobs", "Cost"], bench.other_rows())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
