import gzip

import numpy as np
import pytest
from support.training import cmod7_bytes

from scatwind.errors import InputError, UsageError
from scatwind.io.tables.cmod7 import open_model_function
from scatwind.retrieval.model_functions import CMOD5, CMOD5N

STEPS = np.array([[1], [0.2], [2.5]])


@pytest.mark.parametrize(("name", "function"), [("cmod5n", CMOD5N), ("CMOD5.N", CMOD5N), ("cmod5", CMOD5)])
def test_names(name, function):
    assert open_model_function(name) is function


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UsageError, match=r"cmod7: no such.*cmod5n, cmod5, or the path"):
        open_model_function("cmod7")


@pytest.mark.parametrize(
    ("order", "pack"), [("<", bytes), (">", bytes), ("<", lambda b: gzip.compress(b, 0))]
)
def test_a_table_gives_the_function_that_filled_it(tmp_path, order, pack):
    (path := tmp_path / "gmf.dat").write_bytes(pack(cmod7_bytes(order)))
    where = np.random.default_rng(0).uniform((16, 3, -360), (66, 50, 360), (500, 3)).T
    nodes, table = (where / STEPS).round() * STEPS, open_model_function(path)
    np.testing.assert_allclose(table(*nodes), CMOD5N(*nodes), atol=1e-5)
    # Where σ0 falls by 1.3 dB a degree, a straight line in linear σ0 is 0.05 dB too high.
    np.testing.assert_allclose(table(*where), CMOD5N(*where), atol=0.06)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[4:], "not a CMOD7 table"),
        (lambda data: data[:4] + np.float32(-20).tobytes() + data[8:], "not dB"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, spoil, cause):
    (path := tmp_path / "gmf.dat").write_bytes(spoil(cmod7_bytes()))
    with pytest.raises(InputError, match=f"gmf.dat: .*{cause}"):
        open_model_function(path)
