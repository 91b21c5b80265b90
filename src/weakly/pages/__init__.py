"""What all HTML shares: templates, styles, a notebook's cards and a server on loopback."""
