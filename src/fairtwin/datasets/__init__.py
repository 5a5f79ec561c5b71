"""Tables with their graphs and roles, and the paper's causal models."""

from fairtwin.datasets._dataset import Dataset
from fairtwin.datasets._paper import paper_model
from fairtwin.datasets._published import load_adult, load_compas
from fairtwin.datasets._simulated import make_hiring, make_pay, make_payroll

__all__ = ["Dataset", "load_adult", "load_compas", "make_hiring", "make_pay", "make_payroll", "paper_model"]
