"""From cells as they were read to typed columns."""
