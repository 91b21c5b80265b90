"""Where work runs: in blocks, on threads or on a cluster, with its cache and its progress."""
