"""Causal graphs, and the plan of adaptation that follows from one."""
