"""Each kind of file or frame, read as parts."""
