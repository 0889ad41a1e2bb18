"""With no writable home. A file stands where each folder would go, since root could write in any folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import scatwind
from scatwind.caches import library_homes, private_folder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


@pytest.fixture
def usual(tmp_path, monkeypatch):
    """The private folder's usual place."""
    (tmp_path / "home").touch()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "PREFECT_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    private_folder.cache_clear()
    yield scratch / f"scatwind-cache-{os.geteuid()}"
    private_folder.cache_clear()


def test_libraries_get_a_private_folder_only_if_they_need_one(usual, monkeypatch, tmp_path):
    homes = library_homes()
    assert homes.keys() == {"MPLCONFIGDIR", "PREFECT_HOME"}
    assert {Path(home).parent for home in homes.values()} == {usual} and usual.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("PREFECT_HOME", "chosen")
    assert library_homes().keys() == {"MPLCONFIGDIR"}
    monkeypatch.setenv("HOME", str(tmp_path))
    assert library_homes() == {}


@pytest.mark.parametrize("kind", ["open to all", "a link", "another user's"])
def test_a_folder_that_is_not_private_is_not_used(usual, tmp_path, monkeypatch, kind):
    if kind == "another user's":
        monkeypatch.setattr(os, "geteuid", lambda: 4321)
        usual = usual.with_name("scatwind-cache-4321")
    if kind == "a link":
        (tmp_path / "elsewhere").mkdir(mode=0o700)
        usual.symlink_to(tmp_path / "elsewhere")
    else:
        usual.mkdir()
        usual.chmod(0o777 if kind == "open to all" else 0o700)
    assert private_folder() != usual and private_folder().stat().st_mode & 0o077 == 0


def test_a_read_only_install_keeps_compiled_code_in_the_private_folder(usual, tmp_path):
    left_out = shutil.ignore_patterns("__pycache__", "data")
    package = shutil.copytree(Path(scatwind.__file__).parent, tmp_path / "site" / "scatwind", ignore=left_out)
    (package / "retrieval" / "__pycache__").touch()
    (package / "retrieval" / "loop.py").write_text(
        "from scatwind.retrieval.compiled import compiled\n"
        "@compiled\ndef twice(x): return 2 * x\nprint(twice(2))"
    )
    command = [sys.executable, "-m", "scatwind.retrieval.loop"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(package.parent)}, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("4\n", "")
    assert list(usual.rglob("loop.twice*.nbc"))
