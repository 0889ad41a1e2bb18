"""Rebuild the shipped Metop calibration from real ASCAT orbits that overlap, with no labels.

    python scripts/build_calibration.py [--tilt-only] ORBIT...

It is `scatwind calibrate --method self` and then `--method crossover`, marked to serve every Metop at any
date. The satellites' offsets hold for their own period only, and so are left out. Run it whenever the shipped
ASCAT model or the de-aliasing network changes, and then run build_tables.py. The tables do not depend on the
tilt.
"""

import argparse
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from scatwind.io.fitted import load_calibration, save_calibration
from scatwind.pipeline.calibration.fit import calibrate
from scatwind.retrieval.calibration import METOP

SHIPPED = Path(str(files("scatwind") / "data" / "metop.safetensors"))


def main(orbits: list[Path], *, tilt_only: bool) -> None:
    departed = (
        replace(load_calibration(SHIPPED), tilt=None) if tilt_only else calibrate(orbits, method="self")
    )
    print(fitted := calibrate(orbits, method="crossover", start=departed))
    save_calibration(replace(fitted, platforms=METOP, period=None, platform_offsets_db=None), SHIPPED)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orbits", nargs="+", type=Path)
    parser.add_argument("--tilt-only", action="store_true", help="keep the shipped departure")
    main(**vars(parser.parse_args()))
