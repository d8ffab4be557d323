"""What ``save(data=False)`` writes.

Nothing is stripped from the full fit. Instead the public values listed here are copied into a new
record, so a field that a result class gains later stays out unless it is added to these lists.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ... import exceptions
from ..._records import Stored
from ...exceptions import Note
from .dropped_terms import DroppedTerms

_VALUES = (
    "nobs", "converged", "tuning", "formula", "params", "penalized_params", "selected", "scale",
    "rsquared", "df_resid", "bse", "tvalues", "pvalues", "breakdown", "sparse", "grouped",
    "groups", "partial_corr", "n_edges", "shared", "objective", "repaired", "penalized_precision",
    "covariance", "correlation", "components", "precision", "edges", "lowrank", "loadings", "rank",
    "location", "plausible_ranks",
    "family", "dispersion", "deviance", "null_deviance", "cov_type",
    "common", "whole_groups",
)  # fmt: skip
_METHODS = (
    "factor_loadings",
    "factor_correlation",
    "tidy",
    "cov_params",
    "conf_int",
    "ratios",
    "anova",
)


def _answers(fit: Any) -> dict[str, Any]:
    answers = {}
    for name in _METHODS:
        with suppress(ValueError):  # a fit with no spare rows has no covariance
            if hasattr(fit, name):
                answers[name] = getattr(fit, name)()
    return answers


def estimates_only(fit: Any) -> Stored:
    """Return the record that loads as a fit without rows."""
    causes = dict.fromkeys(note.warning for note in fit.notes if note.warning)
    state = {
        "notes": tuple(Note(getattr(exceptions, c).__doc__ or c, c) for c in causes),
        "_values": {name: getattr(fit, name) for name in _VALUES if hasattr(fit, name)},
        "_answers": _answers(fit),
        "_texts": (fit._title(), fit._headline()),
        "_fact_lines": fit._facts(),
        "_estimates": fit._estimate_sections(),
        "_predictor": fit._predictor if hasattr(fit, "predict") else None,
    }
    if within := getattr(fit, "_within", None):
        effects = within.shared_effects()
        state["_predictor"] = replace(state["_predictor"], effects=effects)
        state["_values"]["fixed_effects"] = effects.series()
    if state["_predictor"] is not None:
        state |= _without_dropped_terms(state, DroppedTerms(fit._design, fit._predictor.active))
    return Stored("RowlessResults", state)


def _without_dropped_terms(state: dict[str, Any], dropped: DroppedTerms) -> dict[str, Any]:
    values = {name: dropped.relabel(value) for name, value in state["_values"].items()}
    facts, predictor, columns = state["_fact_lines"], state["_predictor"], dropped.columns
    weakest = getattr(values.get("breakdown"), "weakest_level", None)
    if weakest is not None and weakest.factor in dropped.factors:
        values["breakdown"] = replace(values["breakdown"], weakest_level=None)
        facts = [fact for fact in facts if fact[1] != str(weakest)]
    return {
        "_values": values,
        "_answers": {name: dropped.relabel(value) for name, value in state["_answers"].items()},
        "_fact_lines": facts,
        "_predictor": replace(
            predictor,
            spec=dropped.spec,
            params=predictor.params[columns],
            active=predictor.active[columns],
        ),
    }
