"""Time dirtyreg and dantzig beside cvxpy, HiGHS and skglm, with the objectives they reach.

    python benchmarks/structured_speed.py [--sizes 100x50 1000x5000] [--only cvxpy highs skglm]
                                          [--limit 8] [--full]

``ratio`` is the peer's time over that of our public call, formula and checks included, and
``solver_ratio`` the same over our solver on arrays, which is what the peers are given. ``excess``
is our objective over the peer's, less 1; on a path, the mean and the largest. cvxpy gets the
faster of Clarabel and SCS that comes within 1e-6. ``--limit`` is the seconds that each of those
may take. Without ``--full``, slow peers skip large sizes.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
from harness import show, timed
from scipy import sparse
from scipy.optimize import linprog

import robustsel as rs
from robustsel._solvers.dirty import DirtySolver
from robustsel._solvers.selector import selector
from robustsel._solvers.tasks import Tasks
from robustsel.norms import L1, MCP, OWL, Dirty, Group, KSupport

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from convex_oracles import as_frame, correlated, dantzig_problem, dirty_problem

SIZE = 5  # columns in a group
RAW = {"standardize": False, "robust": False, "progress": False}
FORMULA = "y ~ . - 1"


class Case:
    def __init__(self, n, p):
        self.name, self.n, self.p = f"{n}x{p}", n, p
        self.X, Y = correlated(n, p, signals=max(6, n // 25))
        self.X, self.y, self.data = np.asfortranarray(self.X), Y[:, 0], as_frame(self.X, Y)
        self.c, self.labels = self.X.T @ self.y / n, np.arange(p) // SIZE
        names = list(self.data.columns[1:])
        self.groups = {g: names[g * SIZE : (g + 1) * SIZE] for g in range(p // SIZE)}

    def loss(self, coef):
        return np.sum((self.y - self.X @ coef) ** 2) / (2 * self.n)

    def row(self, model, peer, seconds, public, solver=None, **quality):
        public()
        ours = timed(public, 0.5)[0]
        row = {"model": model, "size": self.name, "peer": peer, "peer_s": seconds, "ours_s": ours}
        row["ratio"] = seconds / ours
        if solver:
            row["solver_ratio"] = seconds / timed(solver, 0.5)[0]
        return row | quality


def best_of_cvxpy(build, ours, limit):
    """Return the name, seconds and optimum of the quicker solver, preferring accurate ones."""
    settings = {
        "CLARABEL": {"time_limit": limit},
        "SCS": {"eps_abs": 1e-7, "eps_rel": 1e-7, "time_limit_secs": limit},
    }
    runs = []
    for name, options in settings.items():
        seconds, value = timed(lambda n=name, o=options: build().solve(n, **o), 0.3)
        runs.append((not abs(ours / value - 1) <= 1e-6, seconds, name, value))
    _, seconds, name, value = min(runs)
    return name, seconds, value


def selector_fits(case, norm):
    lam = 0.1 * norm.dual(case.c)
    return (
        lam,
        lambda: rs.dantzig(FORMULA, case.data, norm=norm, lam=lam, **RAW),
        lambda: selector(case.X.T, case.y, norm).solve(lam),
    )


def against_cvxpy(case, arguments):
    if case.n * case.p > 250_000 and not arguments.full:
        return
    limit = arguments.limit
    for order, ratio in ((2, 1.7), (np.inf, 3.2)):
        lam = tuple(0.05 * np.abs(case.c).max() * np.array([1, ratio]))

        def public(lam=lam, order=order):
            options = {"lam": lam, "group_norm": order, "groups": case.groups, "penalty": "l1"}
            return rs.dirtyreg(FORMULA, case.data, **options, **RAW)

        def solver(lam=lam, order=order):
            tasks, bounds = Tasks([case.X.T], [case.y[None]]), np.arange(0, case.p + 1, SIZE)
            return DirtySolver(tasks, bounds, order != 2).solve(
                lam[0], np.full(case.p // SIZE, lam[1])
            )

        def build(lam=lam, order=order):
            return dirty_problem([case.X], [case.y], lam, SIZE, order)

        coef = public().params.to_numpy()
        ours = case.loss(coef) + Dirty(case.labels, lam, order).value(coef)
        name, seconds, value = best_of_cvxpy(build, ours, limit)
        yield case.row(f"dirty l{order}", name, seconds, public, solver, excess=ours / value - 1)
    norms = [L1(), KSupport(3)]
    if case.p <= (500 if arguments.full else 100):  # cvxpy needs p x p variables for OWL
        norms.append(OWL(np.linspace(2, 1, case.p)))
    for norm in norms:
        lam, public, solver = selector_fits(case, norm)
        ours = norm.value(public().params)
        name, seconds, value = best_of_cvxpy(
            lambda norm=norm, lam=lam: dantzig_problem(case.X, case.y, norm, lam), ours, limit
        )
        model = f"dantzig {type(norm).__name__}"
        yield case.row(model, name, seconds, public, solver, excess=ours / value - 1)


def against_highs(case, arguments):
    if case.n * case.p > 250_000 and not arguments.full:
        return
    lam, public, solver = selector_fits(case, L1())
    X, n, p = case.X, case.n, case.p

    def with_gram():
        H = X.T @ X / n
        return linprog(
            np.ones(2 * p), np.block([[H, -H], [-H, H]]), np.r_[case.c + lam, lam - case.c]
        )

    def with_residuals():
        rules = sparse.bmat([[X, -X, sparse.eye(n), None], [None, None, X.T / n, -sparse.eye(p)]])
        bounds = [(0, None)] * (2 * p) + [(None, None)] * n + [(-lam, lam)] * p
        cost = np.r_[np.ones(2 * p), np.zeros(n + p)]
        return linprog(cost, A_eq=rules, b_eq=np.r_[case.y, np.zeros(p)], bounds=bounds)

    forms = (with_gram, with_residuals) if p <= 1000 else (with_residuals,)
    seconds, result = min((timed(form) for form in forms), key=lambda run: run[0])
    excess = public().params.abs().sum() / result.fun - 1
    yield case.row("dantzig L1", "HiGHS", seconds, public, solver, excess=excess)


def against_skglm(case, _):
    import skglm

    common = {"fit_intercept": False, "warm_start": True}
    group = Group(case.labels)
    limits = {
        "lasso": (skglm.Lasso(**common), L1(), lambda b, lam: lam * np.abs(b).sum()),
        "group": (skglm.GroupLasso(SIZE, **common), group, lambda b, lam: lam * group.value(b)),
        "mcp": (skglm.MCPRegression(**common), L1(), lambda b, lam: MCP().value(b, lam).sum()),
    }
    for name, (peer, norm, cost) in limits.items():
        lams = norm.dual(case.c) * np.geomspace(1, 0.01, 50)
        options = {"lam": (lams[0], np.inf), "penalty": "mcp" if name == "mcp" else "l1"}
        if name == "group":
            options |= {"lam": (np.inf, lams[0]), "groups": case.groups}
        peer.set_params(tol=1e-7 * lams[-1])

        def theirs(lams=lams, peer=peer, name=name):
            if name != "group":
                return peer.path(case.X, case.y, lams, return_n_iter=False)[1].T
            vars(peer).pop("coef_", None)
            return [peer.set_params(alpha=lam).fit(case.X, case.y).coef_.copy() for lam in lams]

        def public(lams=lams, options=options):
            return rs.dirtyreg(FORMULA, case.data, **options, **RAW).path_over(lams)

        theirs(lams[:3])
        seconds, coefs = timed(theirs)
        ours, other = (
            np.array([case.loss(b) + cost(b, lam) for b, lam in zip(path, lams, strict=True)])
            for path in (public().params.to_numpy(), coefs)
        )
        excess = ours / other - 1
        yield case.row(
            f"{name} path", "skglm", seconds, public, excess=excess.mean(), largest=excess.max()
        )


def main():
    studies = {"cvxpy": against_cvxpy, "highs": against_highs, "skglm": against_skglm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["100x50", "200x500", "1000x5000"])
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--limit", type=float, default=8)
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    cases = [Case(*map(int, size.split("x"))) for size in arguments.sizes]
    for name in arguments.only:
        for case in cases:
            if rows := list(studies[name](case, arguments)):
                show(f"Against {name}", rows)


if __name__ == "__main__":
    main()
