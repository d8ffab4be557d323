"""Small published data sets, and the simulation designs of the papers."""

from .bundled import credit, load, names
from .covariance_study import simulate_covariance
from .graph_study import simulate_latent
from .pmreg_study import simulate_pmreg
from .structured_study import simulate_sparse, simulate_tasks

__all__ = [
    "credit",
    "load",
    "names",
    "simulate_covariance",
    "simulate_latent",
    "simulate_pmreg",
    "simulate_sparse",
    "simulate_tasks",
]
