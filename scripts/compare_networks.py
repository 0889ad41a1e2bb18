"""Compare MoTBF networks with conditional Gaussian and discretised ones from pyAgrum.

    python scripts/compare_networks.py [--orbits FIRST.bfr SECOND.bfr]

Prints the last tables of docs/results/motbf.md. It needs `pip install pyagrum ipython`. With two real orbits,
it also fits the Level 2 cells of the first and scores those of the second.
"""

import argparse
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
from known_networks import NETWORKS, PERIODS, draw, edges_of
from pyagrum import clg
from scipy import stats
from threadpoolctl import threadpool_limits

import scatwind
from scatwind import motbf
from scatwind.conventions.flags import trusted

ROWS, QUERIES, DRAWS = 20_000, 200, 400_000
BINS = (5, 8, 12, 18, 27)
ROWS_FOR_A_GAUSSIAN = 50
TAIL = 1e-3  # of the discretised density, beyond each end of the data


def continuous(table):
    return list(table.select_dtypes(float))


class Motbf:
    def __init__(self, table, periods, edges=None):
        self.network = motbf.fit_network(table, edges, periods=periods)
        self.logpdf = self.network.logpdf

    def means(self, target, cases):
        return self.network.query(target, cases, strict=False).mean()


class ConditionalGaussian:
    """pyAgrum's Gaussian networks have no discrete nodes, so each combination of states gets its own.

    Each has every edge, so that together they span every conditional Gaussian network. Counts are Gaussian.
    """

    def __init__(self, table):
        self.numbers = list(table.select_dtypes("number"))
        self.states = [name for name in table if name not in self.numbers]
        self.rows, groups = len(table), self.groups(table)
        self.counts = {key: len(rows) for key, rows in groups}
        self.pooled = self.fitted(table)
        self.models = {key: self.fitted(rows) for key, rows in groups if len(rows) >= ROWS_FOR_A_GAUSSIAN}

    def groups(self, table):
        return table.groupby(self.states)

    def fitted(self, rows):
        model = clg.CLG()
        for name in self.numbers:
            model.add(clg.GaussianVariable(name, 0, 1))
        for edge in combinations(self.numbers, 2):
            model.addArc(*edge)
        with tempfile.TemporaryDirectory() as folder:
            rows[self.numbers].to_csv(path := Path(folder) / "rows.csv", index=False)
            clg.CLGLearner(str(path)).fitParameters(model)
        return model

    def logpdf(self, table):
        logs = pd.Series(0.0, table.index)
        for key, rows in self.groups(table):
            model = self.models.get(key, self.pooled)
            logs[rows.index] += np.log(self.counts.get(key, 0.5) / self.rows)
            for name in self.numbers:
                shift = sum(model.coefArc(parent, name) * rows[parent] for parent in model.parent_names(name))
                noise = model.variable(name)
                logs[rows.index] += stats.norm.logpdf(rows[name] - shift, noise.mu(), noise.sigma())
        return logs.to_numpy()

    def means(self, target, cases):
        found = []
        for case in cases.to_dict("records"):
            key = tuple(case.pop(name) for name in self.states)
            engine = clg.CLGVariableElimination(self.models.get(key, self.pooled))
            engine.updateEvidence(case)
            found.append(engine.posterior(target).mu())
        return found


class Discretised:
    """Bins of equal frequency, with a flat density in each and exponential tails. The graph is by BIC."""

    def __init__(self, table, bins):
        levels = np.linspace(0, 1, bins + 1)
        self.edges = {name: np.unique(table[name].quantile(levels)) for name in continuous(table)}
        self.states = {name: np.unique(table[name]) for name in table if name not in self.edges}
        codes, template = self.codes(table), gum.BayesNet()
        for name in table:
            template.add(name, len(self.states[name]) if name in self.states else len(self.edges[name]) - 1)
        learner = gum.BNLearner(codes, template)
        learner.useScoreBIC().useLocalSearchWithTabuList().useSmoothingPrior(0.3)
        self.network = learner.learnBN()

    def codes(self, table):
        cuts = {name: edges[1:-1] for name, edges in self.edges.items()}
        cuts |= {name: states[:-1] for name, states in self.states.items()}
        return pd.DataFrame({name: np.searchsorted(cuts[name], table[name]) for name in table})

    def logpdf(self, table):
        codes, logs = self.codes(table), 0.0
        for name in table:
            cpt = self.network.cpt(name)
            logs += np.log(cpt.toarray()[tuple(codes[axis] for axis in reversed(cpt.names))])
        for name, edges in self.edges.items():
            widths = np.diff(edges)[codes[name]]
            beyond = abs(table[name] - table[name].clip(edges[0], edges[-1])).to_numpy() / widths
            logs += np.where(beyond > 0, np.log(TAIL) - beyond, np.log1p(-TAIL)) - np.log(widths)
        return logs

    def means(self, target, cases):
        engine, found = gum.LazyPropagation(self.network), []
        for case in self.codes(cases).to_dict("records"):
            engine.setEvidence(case)
            found.append(
                engine.posterior(target).toarray() @ (self.edges[target][1:] + self.edges[target][:-1]) / 2
            )
        return found


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def compared(table, new, periods=None):
    """For each rival: the mean log density of `new`, seconds to fit, and queries a second."""
    # The bins that suit the held-out rows best, which favours that rival.
    bins = max(BINS, key=lambda bins: Discretised(table, bins).logpdf(new).mean())
    target = continuous(table)[-1]
    cases, results = new.drop(columns=target)[:QUERIES], []
    for fit in (
        lambda: Motbf(table, periods),
        lambda: ConditionalGaussian(table),
        lambda: Discretised(table, bins),
    ):
        model, seconds = timed(fit)
        rate = QUERIES / timed(lambda model=model: model.means(target, cases))[1]
        results.append((model, model.logpdf(new).mean(), seconds, rate))
    return results


def posterior_error(network, law, rng):
    """The worst error in a probability against true draws, given the top fifth of one variable."""
    draws, worst, levels = pd.DataFrame(draw(law, DRAWS, rng)[0]), 0.0, np.linspace(0.05, 0.95, 19)
    name = continuous(draws)[-1]
    ends = tuple(draws[name].quantile([0.8, 1]))
    for target, x in draws[draws[name].between(*ends)].drop(columns=name).items():
        posterior = network.query(target, {name: ends})
        if isinstance(posterior, motbf.Mass):
            errors = posterior.probabilities - x.value_counts(True).reindex(posterior.states, fill_value=0)
        else:
            errors = posterior.cdf(x.quantile(levels)) - levels
        worst = max(worst, abs(errors).max())
    return worst


def cells(path):
    """The Level 2 cells of an orbit that have a wind."""
    l2 = scatwind.retrieve(scatwind.open_swath(path))
    names = ["wind_dir", "mid_incidence", "bs_distance", "wind_speed", "wvc_quality_flag"]
    table = l2[names].reset_coords(drop=True).to_dataframe().dropna().reset_index(drop=True)
    return table.assign(trusted=trusted(table.pop("wvc_quality_flag").to_numpy(int)))[
        ["trusted", *names[:-1]]
    ]


def print_row(*values):
    print("|", " | ".join(values), "|", flush=True)


def costs(results):
    return " / ".join(f"{r[2]:.1f}" for r in results), " / ".join(f"{r[3]:,.0f}" for r in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--orbits", type=Path, nargs=2)
    parser.add_argument("--networks", nargs="*", choices=NETWORKS, default=list(NETWORKS))
    options = parser.parse_args()
    print_row(
        "Law", "Edges given", "Learnt", "Gaussian", "Discretised", "Posterior", "Fit (s)", "Queries a second"
    )
    print_row(*["---"] * 8)
    for name in options.networks:
        rng, law, periods = np.random.default_rng(2), NETWORKS[name], PERIODS.get(name)
        (table, _), (new, truth) = draw(law, ROWS, rng), draw(law, ROWS, rng)
        table, new = pd.DataFrame(table), pd.DataFrame(new)
        results = compared(table, new, periods)
        logs = [Motbf(table, periods, edges_of(law)).logpdf(new).mean(), *(result[1] for result in results)]
        error = posterior_error(results[0][0].network, law, rng)
        print_row(name, *(f"{truth.mean() - log:.3f}" for log in logs), f"{error:.3f}", *costs(results))
    if options.orbits:
        first, second = map(cells, options.orbits)
        results = compared(first.sample(ROWS, random_state=0), second, {"wind_dir": 360})
        print(
            "\nReal cells: log density",
            " / ".join(f"{result[1]:.3f}" for result in results),
            *costs(results),
            sep="; ",
        )


if __name__ == "__main__":
    gum.setNumberOfThreads(1)
    with threadpool_limits(1):
        main()
