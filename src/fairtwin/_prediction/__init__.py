"""Models that are trained and used on twins, and their uncertainty."""
