"""The routes, who may use them, and what each does."""
