import pytest

from scatwind.config import ConfigPath, Settings, read_toml, validated
from scatwind.errors import ConfigError


def load_settings(kind, path):
    return validated(kind, read_toml(path), path=path)


class Example(Settings):
    folder: ConfigPath
    workers: int = 1


def test_a_file_saved_on_windows_works_and_paths_are_relative_to_it(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbffolder = 'in'\r\nworkers = 3\r\n")
    assert load_settings(Example, path) == Example(folder=tmp_path / "in", workers=3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("folder = 'in'\nworkres = 2", "unknown key 'workres'; did you mean 'workers'"),
        ("folder = ''", "folder: is empty"),
        ("workers = 2", "folder: Field required"),
        ('folder = "C:\\data"', "single quotes"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "a.toml").write_text(text)
    with pytest.raises(ConfigError, match=rf"a\.toml: .*{cause}"):
        load_settings(Example, path)
