"""How a table differs from the fitted one, and what that does to the predictions."""

from weakly.predictor.drift.profile import Profile
