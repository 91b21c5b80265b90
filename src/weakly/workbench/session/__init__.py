"""What a running workbench holds in memory."""
