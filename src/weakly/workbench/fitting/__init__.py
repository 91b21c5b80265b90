"""The work in the background: votes, fits and saving."""
