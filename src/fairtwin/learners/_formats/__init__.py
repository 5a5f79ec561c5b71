"""Applies the default learner's saved models. They must give the twins they gave, so no fit lives here."""
