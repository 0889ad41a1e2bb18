"""What earlier releases stored still opens, and gives the values that it gave then."""

import json
from pathlib import Path

import pytest

from scatwind import motbf

HERE = Path(__file__).parent


@pytest.mark.parametrize("case", json.loads((HERE / "densities-version-1.json").read_text()))
def test_a_density_of_version_1(case):
    density = motbf.from_dict(case["stored"])
    assert density.pdf(*case["at"]) == pytest.approx(case["pdf"], rel=1e-12)
    assert density.cdf(*case["at"]) == pytest.approx(case["cdf"], rel=1e-12)


def test_a_network_of_version_1():
    case = json.loads((HERE / "network-version-1.json").read_text())
    assert motbf.from_dict(case["stored"]).logpdf(case["table"]) == pytest.approx(case["logpdf"], rel=1e-9)
