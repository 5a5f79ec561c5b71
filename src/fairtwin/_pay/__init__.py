"""From a payroll to the figures that laws ask for, what lies behind them, and a list of raises."""
