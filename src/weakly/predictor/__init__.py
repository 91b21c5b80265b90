"""What a fit makes, and what is made of its scores: cuts, top rows, reasons and drift."""
