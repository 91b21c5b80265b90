"""Why a model says what it does, of one row or of a whole table."""
