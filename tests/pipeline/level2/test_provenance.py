from fnmatch import fnmatch
from importlib.resources import files

import scatwind
from scatwind.pipeline.level2.provenance import OF_CHOICE, OF_INVERSION, fitted, installed


def test_level2_names_what_is_installed():
    l2 = scatwind.retrieve(scatwind.simulate(rows=4), dealias="median")
    assert installed(OF_CHOICE).items() <= fitted(l2.attrs).items()
    assert len(set(installed().values())) == len(installed())


def test_an_older_file_is_not_taken_for_this_releases():
    assert fitted({"model_hash": "abc"})["model_hash"] == "abc"
    assert not fitted({}).items() & installed().items()


def test_every_shipped_file_that_shapes_winds_is_hashed():
    patterns = [pattern for some in (OF_INVERSION | OF_CHOICE).values() for pattern in some]
    patterns += ["ascat.safetensors", "ers.safetensors", "metop.safetensors"]  # models and the calibration
    names = [resource.name for resource in (files("scatwind") / "data").iterdir()]
    assert [name for name in names if not any(fnmatch(name, each) for each in patterns)] == ["coastlines.npz"]
