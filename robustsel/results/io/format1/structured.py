"""Format 1's records of dirtyreg and dantzig."""

from ...._records import Upgrade

UPGRADES: dict[str, Upgrade] = {}
