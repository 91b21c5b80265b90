"""How good a fitted model is, why it says what it does, and what to fix next, as plain data."""
