"""What to do next: rules to add, rows to label and labels to check."""
