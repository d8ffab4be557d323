"""The superposition estimator written out for cvxpy."""

import cvxpy as cp
import numpy as np


def superposition_problem(S, structures, lams, labels=None, order=2):
    """``labels`` numbers each column's group. Only the nuclear norm charges for the diagonal."""
    off = 1 - np.eye(len(S))
    parts = [cp.Variable(S.shape, symmetric=True) for _ in structures]
    residual, cost, rules = S - sum(parts), 0, []
    for structure, lam, part in zip(structures, lams, parts, strict=True):
        if structure == "lowrank":
            cost += lam * cp.normNuc(part)
            rules.append(cp.sigma_max(residual) <= lam)
        elif structure == "sparse":
            cost += lam * cp.sum(cp.abs(cp.multiply(off, part)))
            rules.append(cp.abs(residual) <= lam * off)
        else:
            members = [np.flatnonzero(labels == group) for group in np.unique(labels)]
            rules.append(cp.diag(residual) == 0)
            for rows, columns in ((one, other) for one in members for other in members):
                block, left = (
                    cp.vec(m[rows][:, columns], "F") for m in (cp.multiply(off, part), residual)
                )
                cost += lam * cp.norm(block, order)
                rules.append(cp.norm(left, 2 if order == 2 else 1) <= lam)
    return cp.Problem(cp.Minimize(cost), rules)
