"""What dirtyreg and dantzig share: reading ``groups`` and ``task``, and running the fit."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from .._design import Design, Spec, build_design, read_grouping
from .._design.factors import categorise
from .._design.frame import Table, as_frame
from .._design.row_options import read_subset
from .._estimators.structured.fit import Options, StructuredFit, fit_structured
from .._estimators.structured.task_outliers import find_flags
from .._options import check_choice
from .._parallel import Workers
from .._typing import Array
from ..exceptions import DataError, FormulaError, Note, counted, listing
from ..results.structured.setup import Structure, TaskColumn
from .common import term_numbers


def task_design(
    formula: str,
    data: Any,
    env: Mapping[str, Any],
    *,
    subset: Any,
    missing: str,
    weights: Any,
    task: Any,
) -> tuple[Design, TaskColumn | None]:
    """Build a design of any number of responses, or of one response and a task for each row."""
    check_choice("missing", missing, ("drop", "raise"))
    if task is None:
        design = build_design(formula, data, env, subset=subset, missing=missing, weights=weights)
        return _checked(design), None
    if not isinstance(task, str | int) or isinstance(task, bool):
        raise ValueError("task must be the name of the column that holds each row's task.")
    table, name = Table(as_frame(data)), str(task)
    if name not in table.positions:
        raise table.unknown(name)
    marked = categorise(table.series(name))
    rows = np.ones(table.size, bool) if subset is None else read_subset(subset, table, env)
    gaps = (marked.codes < 0) & rows
    if gaps.any() and (missing == "raise" or np.array_equal(gaps, rows)):
        raise DataError(
            f"{name} is missing in row {table.row_label(int(gaps.argmax()))}. Give each row a "
            "task, or pass missing='drop' to leave such rows out."
        )
    design = _checked(
        build_design(
            formula,
            table.frame,
            env,
            subset=rows & ~gaps,
            missing=missing,
            weights=weights,
            reserved=[name],
        )
    )
    if design.Y.shape[1] > 1:
        raise FormulaError("Use either task= or several responses in cbind(), not both.")
    if gaps.any():
        note = Note(f"{counted(int(gaps.sum()), 'row')} left out for a missing {name}.")
        design = replace(design, notes=(*design.notes, note))
    coding, codes = read_grouping(table.frame, name, design.used)
    return design, TaskColumn(name, coding, codes)


def check_task_sizes(task: TaskColumn, pool: bool) -> None:
    """A pooled task can be of any size, so long as others show how slopes vary."""
    sizes = np.bincount(task.codes)
    if sizes.max() == 1 or (sizes.min() < 3 and not pool):
        which = listing(task.coding.levels[k] for k in np.flatnonzero(sizes < 3))
        raise DataError(
            f"Each task needs 3 complete rows, but {task.name} has fewer in {which}. Merge such "
            "tasks or leave them out. With pool=True it is enough that some tasks have 2."
        )


def _checked(design: Design) -> Design:
    names = design.spec.response_names
    if not names:
        raise FormulaError("This fit needs a response, as in 'y ~ .' or 'cbind(y1, y2) ~ .'.")
    if len(set(names)) < len(names):
        raise FormulaError(f"cbind() repeats a response: {listing(names)}. Name each one once.")
    return design


def check_has_slopes(design: Design) -> None:
    if not design.spec.terms:
        raise FormulaError("The formula has no predictor to select from. Add one, as in 'y ~ .'.")
    if len(design.X) < 3:
        raise DataError(f"The fit needs 3 complete rows, but the data has {len(design.X)}.")


def read_groups(groups: Any, spec: Spec) -> tuple[Array, tuple[str, ...]]:
    """Number each slope's group and name the groups. What is not listed is grouped by term."""
    labels = np.arange(len(spec.terms)).repeat(np.diff(spec.bounds))
    if groups is None:
        return labels, spec.term_names
    if not isinstance(groups, Mapping):
        raise ValueError(
            "groups must map each group's name to its columns, as in "
            f"{{'size': ['height', 'weight']}}, not a {type(groups).__name__}."
        )
    first, names = int(spec.intercept), [*spec.term_names, *map(str, groups)]
    known = {name: [j] for j, name in enumerate(spec.column_names[first:])}
    for term, name in enumerate(spec.term_names):
        known[name] = list(range(spec.bounds[term] - first, spec.bounds[term + 1] - first))
    for number, members in enumerate(groups.values(), len(spec.terms)):
        single = isinstance(members, str) or not hasattr(members, "__iter__")
        members = [str(member) for member in ([members] if single else members)]
        if not members:
            raise ValueError(f"Group {names[number]!r} is empty. List its columns, or remove it.")
        for member in members:
            for j in known.get(member) or _typed_columns(member, spec, known):
                if len(spec.terms) <= labels[j] != number:
                    raise ValueError(
                        f"{spec.column_names[j + first]} is in both group {names[labels[j]]!r} and "
                        f"group {names[number]!r}. Groups must not overlap; keep it in one."
                    )
                labels[j] = number
    used, labels = np.unique(labels, return_inverse=True)
    return labels, tuple(names[number] for number in used)


def _typed_columns(text: str, spec: Spec, known: dict[str, list[int]]) -> list[int]:
    if text == "Intercept":
        raise ValueError("The intercept is never penalised. Remove it from groups=.")
    if "[" in text and (close := get_close_matches(text, list(known), n=1)):
        raise FormulaError(
            f"groups= names {text!r}, which is no column. Did you mean {close[0]!r}?"
        )
    return [j for term in term_numbers("groups", text, spec) for j in known[spec.term_names[term]]]


def check_robust(robust: Any, exact: bool) -> bool | str:
    """A fit that is to solve the objective exactly leaves out no row unless told to."""
    if isinstance(robust, bool | np.bool_):
        return bool(robust)
    if not isinstance(robust, str) or robust != "auto":
        raise ValueError(f"robust must be 'auto', True or False, not {robust!r}.")
    return False if exact else "auto"


def penalizes_levels(penalize: Any, exact: bool) -> bool:
    choice = check_choice("penalize", penalize, ("auto", "levels", "contrasts"))
    return choice == "levels" or (choice == "auto" and not exact)


def estimate(
    design: Design, structure: Structure, options: Options, workers: Workers
) -> StructuredFit:
    """Flag the outliers, if asked, and fit the other rows."""
    data = structure.data(design)
    flags = find_flags(data, structure.seed, workers)
    return fit_structured(data, options, flags, structure.seed, workers)
