"""Check the options with which a user asks for refits."""

from typing import Any

from ..._estimators.resampling.procedure import Dispatch
from ..._options import check_jobs, check_progress


def checked_dispatch(title: str, n_jobs: Any, progress: Any) -> Dispatch:
    # None is passed on, so that joblib's own configuration decides.
    return Dispatch(title, None if n_jobs is None else check_jobs(n_jobs), check_progress(progress))
