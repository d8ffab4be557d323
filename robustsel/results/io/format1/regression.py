"""Format 1's records of robust fits and their options."""

from ...._records import Upgrade

UPGRADES: dict[str, Upgrade] = {}
