"""Data frames to numeric arrays and back."""
