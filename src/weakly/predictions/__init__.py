"""What is made of a fitted model's scores: cuts, top rows, reasons and training labels."""
