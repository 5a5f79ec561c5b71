"""From a payroll workbook to a report and the cost of a remedy, without drawing a graph.

Run it in an empty folder: it leaves pay.xlsx, fairtwin.toml and report.html there.
"""

import subprocess
import sys
from pathlib import Path

from fairtwin.datasets import make_pay


def fairtwin(*arguments):
    print("\n$ fairtwin", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "fairtwin", *arguments], check=True)


# 400 simulated employees. Women earn 4% less for the same job.
make_pay(400).table.to_excel("pay.xlsx", index=False)

fairtwin("init", "pay.xlsx")

# The edits that you would make by hand: choose the baseline, accept differences in department, tenure
# and grade, and put the grades in order.
options = Path("fairtwin.toml")
text = options.read_text(encoding="utf-8")
text = text.replace('# baseline = "Male"', 'baseline = "Male"')
text = text.replace("resolving = []", 'resolving = ["department", "tenure", "grade"]')
text = text.replace("[kinds]", '[kinds]\ngrade = ["Junior", "Associate", "Senior", "Lead"]')
options.write_text(text, encoding="utf-8")

fairtwin("plan", "--options", "fairtwin.toml")
fairtwin("audit", "--options", "fairtwin.toml")
