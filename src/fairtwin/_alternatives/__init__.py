"""The search for a less discriminatory alternative, and its report."""
