"""The base classes of the estimators, their argument rules, saving and the registry."""
