import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scatwind import motbf


@pytest.fixture(scope="session")
def known():
    """The networks of known law, with `fitted(name)` on 4,000 rows and the true edges."""
    laws = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "scripts/known_networks.py")))

    @cache
    def fitted(name):
        table, _ = laws.draw(laws.NETWORKS[name], 4000, np.random.default_rng(0))
        return motbf.fit_network(table, laws.edges_of(laws.NETWORKS[name]), periods=laws.PERIODS.get(name))

    laws.fitted = fitted
    return laws


@pytest.fixture(params=["Gaussian", "skewed", "curved", "periodic", "edged", "tangled"])
def name(request):
    return request.param
