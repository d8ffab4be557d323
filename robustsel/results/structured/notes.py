"""What a user must be told about a fit of dirtyreg or dantzig."""

import math
from dataclasses import replace

import numpy as np

from ..._design import Design
from ..._estimators.structured.dirty import DirtyFit, DirtyOptions
from ..._estimators.structured.fit import Options, StructuredFit
from ..._estimators.structured.task_outliers import TaskFlags
from ..._typing import Array
from ...exceptions import (
    BreakdownWarning,
    ConvergenceWarning,
    FewRowsWarning,
    Note,
    WildRowsWarning,
    counted,
    listing,
)
from ..regression.notes import aliasing_notes, robust_notes
from .setup import Structure, TaskColumn

_PLAIN = {"l1": "lasso", "mcp": "MCP", "scad": "SCAD"}


def _flag_notes(design: Design, structure: Structure, flags: TaskFlags) -> tuple[Note, ...]:
    """With ``task=``, each task's flags are held against its own guarantee."""
    task = structure.task
    if task is None:
        return robust_notes(design, flags)
    notes = robust_notes(design, replace(flags, bound=len(design.X) + 1, capped=False))
    rows = np.bincount(task.codes)
    flagged = np.bincount(task.codes[flags.flagged], minlength=len(rows))
    over = np.flatnonzero((flagged >= flags.task_bounds) | flags.task_capped)
    if not len(over):
        return notes
    which = listing(
        f"{task.coding.levels[k]} (about half of {rows[k]:,} rows disagree)"
        if flags.task_capped[k]
        else f"{task.coding.levels[k]} ({flagged[k]:,} of {rows[k]:,} rows flagged, "
        f"{flags.task_bounds[k] - 1:,} tolerated)"
        for k in over
    )
    text = (
        f"{task.name} has more outliers than the fit is sure to tolerate in {which}. Check that "
        "one model suits those rows; a small task tolerates few."
    )
    return (*notes, Note.warn(BreakdownWarning, text))


def _wild_notes(design: Design, wild: Array) -> list[Note]:
    if not wild.any():
        return []
    labels = design.index[np.flatnonzero(design.used)[wild]].tolist()
    text = (
        f"This fit is driven by {counted(len(labels), 'wild row')} ({listing(labels)}), far from "
        "the pattern of the others. Check the data, or pass robust=True."
    )
    return [Note.warn(WildRowsWarning, text)]


def _limit_notes(fit: DirtyFit, penalty: str) -> list[Note]:
    name, (first, second) = _PLAIN[penalty], fit.lam
    if fit.top == 1:
        return [Note(f"Every group has one column, so this is a plain {name} fit: grouped is 0.")]
    if first < second < fit.top * first or math.inf in fit.lam:
        return []
    kind = f"plain {name}" if second >= fit.top * first else f"group {name}"
    text = f"The parts mix only if lam[1] / lam[0] is between 1 and {fit.top:.3g}"
    return [Note(f"{text}, so this is a {kind} fit.")]


def _small_task_notes(task: TaskColumn, sizes: Array, fit: DirtyFit) -> list[Note]:
    """A concave penalty leaves shared effects unshrunk, even in a task too small to tell them."""
    small = np.flatnonzero(np.count_nonzero(fit.params, axis=0) >= sizes)
    if not len(small):
        return []
    text = (
        f"{task.name} has no more rows than coefficients in "
        f"{listing(task.coding.levels[k] for k in small)}, so the effects there are unreliable. "
        "Merge such tasks, or pass pool=True."
    )
    return [Note.warn(FewRowsWarning, text)]


def structured_notes(
    design: Design, structure: Structure, options: Options, fit: StructuredFit
) -> tuple[Note, ...]:
    if fit.flags is not None:
        notes = list(_flag_notes(design, structure, fit.flags))
    else:
        notes = [
            *design.notes,
            *aliasing_notes(design, fit.aliased),
            *_wild_notes(design, fit.wild),
        ]
        if fit.constant_response:
            names = listing(design.spec.response_names)
            notes.append(Note(f"{names} is constant, so there is nothing to explain."))
    if not fit.estimate.converged:
        remedy = "a larger lam" if structure.standardize else "standardize=True"
        text = f"The solver did not converge, so the coefficients may be off. Try {remedy}."
        notes.append(Note.warn(ConvergenceWarning, text))
    if isinstance(options, DirtyOptions) and isinstance(fit.estimate, DirtyFit):
        notes += _limit_notes(fit.estimate, options.penalty)
        if options.penalty != "l1" and not options.pool and structure.task is not None:
            notes += _small_task_notes(structure.task, fit.task_sizes, fit.estimate)
    return tuple(notes)
