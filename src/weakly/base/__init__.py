"""What every layer uses: errors, names, limits, stored fields and wording."""
