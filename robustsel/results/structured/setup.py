"""The link from a labelled design to the input of a structured estimator."""

from dataclasses import dataclass

import numpy as np

from ..._design import Design
from ..._design.factors import Coding
from ..._estimators.structured.task_form import TaskData
from ..._records import saved_as
from ..._typing import Array


@saved_as("TaskColumn")
@dataclass(frozen=True)
class TaskColumn:
    """The column that names each row's task, and the task of each used row."""

    name: str
    coding: Coding
    codes: Array


@saved_as("Structure")
@dataclass(frozen=True)
class Structure:
    """The link from a design to a structured estimator. ``labels`` numbers each slope's group."""

    labels: Array
    group_names: tuple[str, ...]
    task: TaskColumn | None
    standardize: bool
    exact: bool
    seed: int

    def data(self, design: Design) -> TaskData:
        Y = design.Y if design.offset is None else design.Y - design.offset[:, None]
        return TaskData(
            X=design.X,
            Y=Y,
            intercept=design.spec.intercept,
            codes=None if self.task is None else self.task.codes,
            labels=self.labels,
            standardize=self.standardize,
            exact=self.exact,
        )

    def most_in_a_task(self, marked: Array) -> int:
        """The largest number of marked rows that any task has."""
        return int(
            marked.sum() if self.task is None else np.bincount(self.task.codes, marked).max()
        )
