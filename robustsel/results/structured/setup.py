"""The link from a labelled design to the input of a structured estimator."""

from dataclasses import dataclass

import numpy as np

from ..._design import Design, Spec
from ..._design.factors import Coding
from ..._design.reference_levels import omitted_columns
from ..._estimators.structured.task_data import ReferenceColumn, TaskData
from ..._records import saved_as
from ..._typing import Array
from ..regression.setup import Setup


@saved_as("TaskColumn")
@dataclass(frozen=True)
class TaskColumn:
    """The column that names each row's task, and the task of each used row."""

    name: str
    coding: Coding
    codes: Array


@saved_as("Structure")
@dataclass(frozen=True, kw_only=True)
class Structure:
    """The options that dirtyreg and dantzig share.

    ``labels`` numbers each slope's group, and ``keep`` holds term numbers. With ``all_levels``, a
    factor's reference level is penalised like its other levels.
    """

    labels: Array
    group_names: tuple[str, ...]
    task: TaskColumn | None
    standardize: bool
    exact: bool
    robust: bool | str
    keep: tuple[int, ...]
    all_levels: bool
    seed: int

    def kept_columns(self, spec: Spec) -> list[int]:
        """The columns of the kept terms, and of the terms within them."""
        terms = {*self.keep, *(m for term in self.keep for m in spec.margins.get(term, ()))}
        return [j for term in sorted(terms) for j in range(*spec.bounds[term : term + 2])]

    def reference_columns(self, spec: Spec) -> list[ReferenceColumn]:
        """The omitted columns of the penalised terms that ``groups=`` does not split."""
        if not self.all_levels or not spec.codings:
            return []
        found, kept = [], set(self.kept_columns(spec))
        for term, columns in omitted_columns(spec).items():
            start, stop = spec.bounds[term : term + 2].tolist()
            labels = self.labels[start - spec.intercept : stop - spec.intercept]
            if start not in kept and (labels == labels[0]).all():
                found += [
                    ReferenceColumn(start, np.array([*own]), np.array([*own.values()], float))
                    for own in columns
                ]
        return found

    def selected(self, spec: Spec, active: Array) -> list[str]:
        """Name the terms of the ``active`` columns.

        Beside an interaction, whether a term within it is zero depends on the reference levels,
        so it counts as selected.
        """
        if self.all_levels and spec.codings and spec.margins:
            active = active.copy()
            for term in omitted_columns(spec):
                if active[slice(*spec.bounds[term : term + 2])].any():
                    active[spec.bounds[list(spec.margins.get(term, ()))]] = True
        return spec.terms_of(active)

    def data(self, design: Design) -> TaskData:
        Y = design.Y if design.offset is None else design.Y - design.offset[:, None]
        setup = Setup(keep=self.keep, standardize=True, seed=self.seed)
        return TaskData(
            X=design.X,
            Y=Y,
            intercept=design.spec.intercept,
            codes=None if self.task is None else self.task.codes,
            labels=self.labels,
            standardize=self.standardize,
            exact=self.exact,
            robust=self.robust,
            regression=setup.regression(design) if self.robust else None,
            weights=design.weights,
            keep=self.kept_columns(design.spec),
            references=self.reference_columns(design.spec),
        )

    def most_in_a_task(self, marked: Array) -> int:
        """The largest number of marked rows that any task has."""
        return int(
            marked.sum() if self.task is None else np.bincount(self.task.codes, marked).max()
        )
