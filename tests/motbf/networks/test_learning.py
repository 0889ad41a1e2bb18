"""Networks recover known laws and graphs, from tables as users have them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from scatwind import motbf

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chain(rng, rows=1500):
    a, b, c, d = rng.normal(size=(4, rows))
    return {"a": a, "b": a + b, "c": expit(2 * (a + b)) > rng.random(rows), "d": np.exp(c + d)}


def skeleton(network):
    return {"".join(sorted(edge)) for edge in network.edges}


def test_the_held_out_density_is_near_the_truth(known, name):
    table, truth = known.draw(known.NETWORKS[name], 10_000, np.random.default_rng(1))
    assert -0.005 < np.mean(truth - known.fitted(name).logpdf(table)) < 0.06  # a fifth of the rows for 0.03


def test_the_graph_is_learnt_and_seeded(rng):
    table = chain(rng)
    network = motbf.fit_network(table)
    assert skeleton(network) == {"ab", "bc"}
    assert motbf.fit_network(pd.DataFrame(table)).to_dict() == network.to_dict()


def test_parents_that_tell_nothing_alone_are_found(rng):
    p, q, noise = rng.random((3, 1000)) < [[0.5], [0.5], [0.1]]
    assert len(motbf.fit_network({"p": p, "q": q, "odd": p ^ q ^ noise}).edges) == 2


def test_edges_can_be_required_forbidden_and_limited(rng):
    table = chain(rng, 400)
    network = motbf.fit_network(table, required=[("d", "a")], forbidden=[("b", "c"), ("c", "b")])
    assert ("d", "a") in network.edges
    assert "bc" not in skeleton(network)
    assert motbf.fit_network(table, required=[("d", "a")], max_parents=0).edges == (("d", "a"),)
    assert motbf.fit_network(table, edges=[]).edges == ()


def test_rows_with_gaps_are_used(rng):
    x, noise = rng.normal(size=(2, 4000))
    y = x + 0.5 * noise
    hidden = (y > 0) & (rng.random(4000) < 0.7)  # without these rows, x has a mean of −0.38
    network = motbf.fit_network({"x": np.where(hidden, np.nan, x), "y": y}, [("x", "y")])
    assert network.query("x").mean() == pytest.approx(0, abs=0.06)
    assert network.query("y", {"x": 1.0}).mean() == pytest.approx(1, abs=0.06)


def test_a_graph_is_learnt_when_no_row_is_complete(rng):
    table = pd.DataFrame(chain(rng)).astype({"c": "boolean"})
    table = table.mask(np.arange(4) == rng.integers(4, size=(len(table), 1)))
    assert skeleton(motbf.fit_network(table)) == {"ab", "bc"}


def test_a_combination_never_seen_borrows_from_the_others(rng):
    a, b = rng.integers(3, size=(2, 2000))
    seen = (a < 2) | (b < 2)
    table = {
        "a": np.array(list("xyz"))[a[seen]],
        "b": b[seen],
        "y": (a + 2 * b + rng.normal(size=2000))[seen],
    }
    posterior = motbf.fit_network(table, [("a", "y"), ("b", "y")]).query("y", {"a": "z", "b": 2})
    assert_allclose([posterior.mean(), posterior.std()], [6, 1], atol=0.25)


def test_many_parents(rng):
    parents = {f"x{k}": x for k, x in enumerate(rng.normal(size=(14, 1500)))}
    table = {**parents, "y": sum(parents.values()) + rng.normal(size=1500)}
    network = motbf.fit_network(table, [(name, "y") for name in parents])
    assert network.query("y", dict.fromkeys(parents, 0.5)).mean() == pytest.approx(7, abs=0.25)
    with pytest.raises(motbf.QueryError, match="too dense"):
        network.query("y")


def test_the_kind_of_each_column(rng):
    x = rng.normal(size=300)
    table = pd.DataFrame(
        {
            "category": pd.Categorical(np.where(x > 1, None, "b"), ["b", "a"]),
            "text": pd.array(np.where(x < -1, None, np.where(x > 0, "p", "q")), dtype="string"),
            "count": pd.array(np.where(x < -1, None, rng.poisson(2, 300)), dtype="Int64"),
            "flag": rng.choice([0, 512, 65536], 300),
            "constant": 1.5,
            "label": rng.poisson(1, 300),
        }
    )
    network = motbf.fit_network(table, [], states=["label"])
    states = {name: network.query(name).states for name in table}
    assert (states["category"], states["text"], states["flag"]) == (("b", "a"), ("p", "q"), (0, 512, 65536))
    assert (states["constant"], states["label"]) == ((1.5,), tuple(np.unique(table.label)))
    assert states["count"][-1] > table["count"].max()
    assert np.isfinite(network.logpdf(table)).all()


@pytest.mark.parametrize("rows", [8, 300])
def test_awkward_columns_give_a_finite_density(rng, rows):
    x = rng.normal(size=rows)
    table = {"far": 1e9 + x / 1e3, "copy": 1e-12 * x, "sign": x > 0, "rain": np.maximum(x, 0), "wild": 1 / x}
    network = motbf.fit_network(table, [("far", name) for name in list(table)[1:]])
    assert np.isfinite(network.logpdf(table)).all()
    json.dumps(network.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"edges": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle, . → . → . → ."),
        ({}, {"required": [("a", "a")]}, "cycle"),
        ({}, {"edges": [("a", "z")]}, "names 'z'"),
        ({}, {"edges": ("ab", "c")}, "is a pair"),
        ({}, {"required": [("a", "b")], "forbidden": [("a", "b")]}, "both"),
        ({}, {"periods": {"z": 360}}, "no column 'z'"),
        ({}, {"periods": {"a": 0}}, "must be positive"),
        ({}, {"periods": {"c": 360}}, "cannot be periodic"),
        ({"a": [1.0, 2.0]}, {}, "one length"),
        ({"a": np.full(100, np.nan)}, {}, "a has 0 values"),
        ({"a": np.append(np.arange(99.0), np.inf)}, {}, "infinite in 1 rows"),
        ({"a": np.arange(100).astype(str)}, {}, "100 states"),
        ({"a": np.arange(100).astype("datetime64[s]")}, {}, "datetime"),
        ({3: np.ones(100)}, {}, "as strings"),
    ],
)
def test_a_bad_table_or_graph_names_its_cause(rng, change, options, message):
    with pytest.raises(motbf.FitError, match=message):
        motbf.fit_network(chain(rng, 100) | change, **options)


def test_a_comb_of_narrow_peaks_gets_more_pieces(rng):
    x, new = rng.integers(5, size=(2, 3000)) + 0.03 * rng.normal(size=(2, 3000))
    truth = -np.log(5 * 0.03 * np.sqrt(2 * np.pi * np.e))
    assert motbf.fit_network({"x": x}).logpdf({"x": new}).mean() > truth - 0.3  # a flat density is 2.1 below
