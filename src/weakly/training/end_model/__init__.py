"""From soft labels to the model that predicts from features alone."""
