"""Fuzz the EPS or ASPS parser with atheris (`pip install atheris`).

    python scripts/fuzz_records.py eps|asps [libFuzzer options, such as -max_total_time=40]

Any outcome but a swath or a ScatwindError stops the run, and libFuzzer saves the input in the current folder.
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=["scatwind"]):
    from support.backscatter import sea_pass
    from support.swath_files import FORMATS

    from scatwind.errors import ScatwindError
    from scatwind.io.files.content import Content
    from scatwind.io.swaths.opening import read_swath


def read(data: bytes) -> None:
    with suppress(ScatwindError):
        read_swath(Content(data))


def main(prefix: str, options: list[str]) -> None:
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as corpus:
        for name, (instrument, spacing, write) in FORMATS.items():
            if name.startswith(prefix):
                (Path(corpus) / name).write_bytes(write(sea_pass(instrument, spacing=spacing, rows=3)))
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", "-rss_limit_mb=1000", *options], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
