"""Format 1's records of elemcov and the graphs."""

from ...._records import Upgrade

UPGRADES: dict[str, Upgrade] = {}
