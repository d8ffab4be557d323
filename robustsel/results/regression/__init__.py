"""Results of pmreg, ltsreg and sparselts."""
