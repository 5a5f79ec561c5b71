"""Walk the plan: fitting, draws, twins and saved models."""
