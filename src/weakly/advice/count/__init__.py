"""How many rows of each class a table holds, and how many a list of its top rows does."""
