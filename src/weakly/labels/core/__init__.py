"""The maths that the label models share."""
