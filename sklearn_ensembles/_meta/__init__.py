"""Ensembles of any estimators: bagging, voting, stacking, metaclasses and cascades."""
