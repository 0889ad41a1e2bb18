"""Networks of known law, for checking `fit_network`.

Each is a dict, parents first, from a name to its parents and a function from their values to a distribution.
"""

import numpy as np
from scipy import stats
from scipy.special import expit, softmax


class Choice:
    def __init__(self, states, logits):
        self.states, self.p = np.array(states), softmax(np.stack(np.broadcast_arrays(*logits), -1), axis=-1)

    def rvs(self, size, random_state):
        return self.states[(self.p.cumsum(-1)[..., :-1] < random_state.random((size, 1))).sum(-1)]

    def logpdf(self, x):
        return np.log((self.p * (x[:, None] == self.states)).sum(-1))


class Blend:
    def __init__(self, share, first, second):
        self.share, self.parts = share, (first, second)

    def rvs(self, size, random_state):
        draws = [part.rvs(size, random_state=random_state) for part in self.parts]
        return np.where(random_state.random(size) < self.share, *draws)

    def logpdf(self, x):
        first, second = (np.exp(log_density(part, x)) for part in self.parts)
        return np.log(self.share * first + (1 - self.share) * second)


class Compass:
    """Von Mises, in degrees."""

    def __init__(self, mean, kappa):
        self.mean, self.law = mean, stats.vonmises(kappa)

    def rvs(self, size, random_state):
        return (self.mean + np.degrees(self.law.rvs(size, random_state=random_state))) % 360

    def logpdf(self, x):
        return self.law.logpdf(np.radians((x - self.mean + 180) % 360 - 180)) + np.log(np.pi / 180)


def coin(logit):
    return Choice([False, True], [0.0, logit])


def by(state, **values):
    return np.select([state == key for key in values], list(values.values()))


NETWORKS = {
    "Gaussian": {
        "kind": ("", lambda: Choice(list("abc"), [0, 0.5, -0.7])),
        "on": ("kind", lambda k: coin(by(k, a=-1, b=0.3, c=1))),
        "x": ("kind", lambda k: stats.norm(by(k, a=0, b=2, c=-1), by(k, a=1, b=0.6, c=1.5))),
        "y": ("x on", lambda x, on: stats.norm(np.where(on, 1 - x, 0.5 * x), 0.7)),
        "z": ("x y", lambda x, y: stats.norm(x + 2 * y, 0.1)),
        "w": ("z", lambda z: stats.norm(100 - 3 * z, 5)),
    },
    "skewed": {
        "season": ("", lambda: Choice(["dry", "mild", "wet"], [0, 0.3, -0.4])),
        "speed": (
            "season",
            lambda s: stats.weibull_min(by(s, dry=2, mild=1.6, wet=2.6), scale=by(s, dry=6, mild=8, wet=11)),
        ),
        "angle": ("", lambda: stats.uniform(25, 40)),
        "wet": ("speed season", lambda v, s: coin(-2 + 0.15 * v + (s == "wet"))),
        "residual": (
            "speed wet angle",
            lambda v, w, a: stats.gamma(2 - 0.8 * w, scale=(0.3 + 2 / (1 + v)) * (1 + 3 * w) * a / 40),
        ),
        "gust": ("speed", lambda v: stats.lognorm(0.5, loc=v, scale=1 + 0.2 * v)),
        "calls": ("gust", lambda g: stats.poisson(0.2 + 0.15 * g)),
    },
    "curved": {
        "a": ("", lambda: stats.uniform(-3, 6)),
        "b": ("", lambda: Blend(0.35, stats.norm(-2, 0.5), stats.norm(1, 1))),
        "c": ("a", lambda a: stats.norm(np.sin(2 * a), 0.2 + 0.05 * a**2)),
        "d": ("a b", lambda a, b: stats.t(4, loc=0.5 * a * b, scale=0.6)),
        "band": ("b c", lambda b, c: Choice(["low", "mid", "top"], [-b, 1 - c**2, b + c - 1])),
        "e": ("band c", lambda k, c: stats.gumbel_r(by(k, low=-1, mid=0, top=2) + abs(c), 0.5)),
    },
    "periodic": {
        "regime": ("", lambda: Choice(["trade", "west"], [0, 0.2])),
        "direction": ("regime", lambda r: Compass(by(r, trade=350, west=100), by(r, trade=4, west=1))),
        "speed": ("direction", lambda d: stats.gamma(5, scale=1.5 + 0.6 * np.cos(np.radians(d - 20)))),
        "swell": ("direction speed", lambda d, v: Compass(d + 15, 1 + v)),
        "height": ("speed", lambda v: stats.lognorm(0.3, scale=0.3 + 0.025 * v**2)),
        "onshore": ("swell", lambda d: coin(2 * np.sin(np.radians(d)))),
    },
    "edged": {
        "share": ("", lambda: stats.beta(0.7, 2)),
        "mode": ("", lambda: Choice(list("pqr"), [0, 0, -1])),
        "wait": ("share", lambda s: stats.expon(scale=0.5 + 3 * s)),
        "end": ("wait", lambda w: stats.expon(loc=w)),
        "cover": ("wait mode", lambda w, m: stats.beta(1 + w, by(m, p=1, q=3, r=6))),
        "level": (
            "mode",
            lambda m: Blend(by(m, p=1, q=0.4, r=0), stats.uniform(0, 4), stats.laplace(5, 0.7)),
        ),
        "faults": ("cover", lambda c: stats.nbinom(3, 1 / (1 + 2 * c))),
    },
    "tangled": {
        "p": ("", lambda: coin(0.0)),
        "q": ("", lambda: coin(0.0)),
        "odd": ("p q", lambda p, q: coin(np.where(p ^ q, 2, -2))),
        "u": ("", lambda: stats.skewnorm(5)),
        "v": ("u odd", lambda u, odd: stats.logistic(u * (1 + odd), 0.4)),
        "twin": ("v", lambda v: Blend(expit(v - 1), stats.norm(2 + 0.3 * v, 0.5), stats.norm(-1, 0.8))),
        "sum": ("u v twin p", lambda u, v, t, p: stats.gamma(3, loc=u - v + 0.5 * t + p, scale=0.4)),
        "hits": ("sum", lambda s: stats.binom(12, expit(s - 1))),
    },
    "clinic": {
        "age": ("", lambda: stats.triang(0.7, 18, 70)),
        "smoker": ("age", lambda a: coin(0.5 - ((a - 40) / 20) ** 2)),
        "mass": ("age smoker", lambda a, s: stats.invgauss(0.2, loc=18 + 0.05 * a - s, scale=30)),
        "stage": (
            "mass age",
            lambda m, a: Choice(list("ABCD"), [2, (m - 25) / 3, (a - 55) / 10, (m + a - 95) / 8]),
        ),
        "marker": ("stage mass", lambda s, m: stats.fisk(by(s, A=6, B=4, C=3, D=2), scale=m / 10)),
        "visits": ("marker smoker", lambda m, s: stats.geom(1 / (1.5 + s + np.log1p(m)))),
        "cost": ("visits marker", lambda v, m: stats.gamma(v + 1, scale=50 + 10 * np.sqrt(m))),
    },
    "traffic": {
        "hour": ("", lambda: Blend(0.45, Compass(120, 8), Compass(255, 3))),
        "day": ("", lambda: Choice(["rest", "work"], [0, 0.9])),
        "flow": (
            "hour day",
            lambda h, d: stats.nakagami(3, scale=3 - np.cos(np.radians(h)) * (1 + (d == "work"))),
        ),
        "pace": ("flow", lambda f: stats.gumbel_l(100 - 60 * expit(2 * (f - 4)), 3 + f)),
        "jam": ("pace flow", lambda p, f: coin((60 - p) / 8 + 0.3 * f)),
        "delay": ("jam pace", lambda j, p: stats.halfnorm(scale=np.exp(2 * j - p / 50))),
    },
}
PERIODS = {"traffic": {"hour": 360}, "periodic": {"direction": 360, "swell": 360}}


def edges_of(network):
    return [(parent, child) for child, (parents, _) in network.items() for parent in parents.split()]


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def draw(network, size, rng):
    """A table of draws, and the true log density of each row."""
    table, logs = {}, 0.0
    for name, (parents, make) in network.items():
        law = make(*(table[parent] for parent in parents.split()))
        table[name] = law.rvs(size, random_state=rng)
        logs += log_density(law, table[name])
    return table, logs
