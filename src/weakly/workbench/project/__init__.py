"""The user's table and files, kept in step with the disk."""
