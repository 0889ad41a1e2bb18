"""Where libraries keep their caches when the user has no writable home, as in a service or a container."""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def in_home(variable: str, default: str) -> Path:
    """The folder that a variable such as XDG_CACHE_HOME names. It is relative if the user has no home."""
    return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111


def can_write(folder: Path) -> bool:
    """Whether this user can write in a folder, or make it."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    return folder.is_absolute() and os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


@cache
def private_folder() -> Path | None:
    """A folder among the temporary files that no other user can read or write, as caches hold code.

    It lasts from run to run. If its name is taken, one for this run alone serves. None if none can be made.
    """
    with suppress(OSError):
        if sys.platform != "win32":
            folder = Path(tempfile.gettempdir(), f"scatwind-cache-{os.geteuid()}")
            with suppress(FileExistsError):
                folder.mkdir(mode=0o700)
            status = folder.lstat()
            if status.st_uid == os.geteuid() and status.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700:
                return folder
        atexit.register(shutil.rmtree, name := tempfile.mkdtemp(prefix="scatwind-"), ignore_errors=True)
        return Path(name)
    return None


def library_homes() -> dict[str, str]:
    """The environment that gives a private folder to each library whose usual one cannot be written.

    A variable that the user has set is left alone. Numba's cache is placed by `retrieval.compiled`.
    """
    cached, configured = in_home("XDG_CACHE_HOME", "~/.cache"), in_home("XDG_CONFIG_HOME", "~/.config")
    usual = {
        "MPLCONFIGDIR": [cached / "matplotlib", configured / "matplotlib"],
        "PREFECT_HOME": [in_home("PREFECT_HOME", "~/.prefect")],
    }
    return {
        variable: str(private / variable.lower())
        for variable, folders in usual.items()
        if not os.environ.get(variable) and not all(map(can_write, folders)) and (private := private_folder())
    }
