import io

import numpy as np
import pytest
from matplotlib.patches import FancyArrowPatch
from numpy.testing import assert_allclose

from scatwind import motbf
from scatwind.errors import UsageError
from scatwind.plot.network import plot_network


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(0)
    kind = rng.choice([r"$\ or $", "b"], 300)
    x = rng.normal(kind == "b")
    table = {"kind": kind, "x": x, "n": rng.poisson(np.exp(x)), "angle": rng.uniform(0, 360, 300)}
    return motbf.fit_network(table, [("kind", "x"), ("x", "n"), ("kind", "n")], periods={"angle": 360})


def test_each_variable_has_a_panel_below_its_parents_and_text_stays_text(network):
    figure = plot_network(network, labels={"x": r"cost in $\ or $"}, title=r"$\ or $")
    assert [axes.get_title() for axes in figure.axes] == ["kind", r"cost in $\ or $", "n", "angle"]
    heights = {name: axes.get_position().y0 for name, axes in zip(network.names, figure.axes, strict=True)}
    assert all(heights[parent] > heights[child] for parent, child in network.edges)
    assert len(figure.findobj(FancyArrowPatch)) == len(network.edges)
    figure.savefig(io.BytesIO(), dpi=30)  # fails if a label is parsed as mathematics


def test_the_panels_show_the_posteriors(network):
    evidence = {"n": (3, None), "angle": -10}
    kind, x, _, angle = plot_network(network, evidence).axes
    assert_allclose(kind.containers[1].datavalues, network.query("kind", evidence).probabilities)
    assert_allclose(x.lines[0].get_ydata(), network.query("x", evidence).pdf(x.lines[0].get_xdata()))
    assert angle.lines[0].get_xdata()[0] == 350


@pytest.mark.parametrize("evidence", [{"y": 1}, {"x": [1, 2]}])
def test_evidence_that_cannot_be_drawn_is_refused(network, evidence):
    with pytest.raises(UsageError):
        plot_network(network, evidence)
