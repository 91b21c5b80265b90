"""The steps of `WeakClassifier.fit`: gather the rows, teach an end model, check the result."""
