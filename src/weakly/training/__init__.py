"""The steps of `WeakClassifier.fit`. Start at fit.py, and then sources.py."""
