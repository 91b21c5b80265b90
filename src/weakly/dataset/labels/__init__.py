"""Labels as people give them: by value, in a column, or in a labelling tool's export."""
