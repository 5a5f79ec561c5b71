"""The experiments of Plečko and Meinshausen (2020), beside their rivals. Run `python -m experiments`."""
