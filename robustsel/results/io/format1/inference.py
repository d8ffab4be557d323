"""Format 1's records of the results of pmreg, ltsreg and sparselts."""

from ...._records import Upgrade

UPGRADES: dict[str, Upgrade] = {}
