"""Draw the README's picture from simulated data: python docs/images/draw.py"""

from pathlib import Path

from matplotlib.figure import Figure

from fairtwin import audit, plot
from fairtwin.datasets import make_pay

pay = make_pay(4000)
report = audit(pay.adapter(), pay.table)

figure = Figure((8.8, 3.9), layout="constrained")
figure.get_layout_engine().set(w_pad=0.12, h_pad=0.1)
axes = figure.subplot_mosaic(
    [["graph", "twins"], ["graph", "gap"]], width_ratios=(1, 1.9), height_ratios=(3, 4)
)
titles = {
    "graph": "Say what causes what",
    "twins": "Get each person’s twin in the baseline group",
    "gap": "See where the gap comes from",
}
for name, title in titles.items():
    axes[name].set_title(
        title, loc="center" if name == "graph" else "left", fontsize=10, weight="bold", color="#22303C"
    )
plot.distribution(report, "salary", ax=axes["twins"])
plot.decomposition(report, ax=axes["gap"])
axes["graph"].set_axis_off()
figure.draw_without_rendering()  # The graph fits itself to its axes, so settle their size first.
figure.set_layout_engine("none")
plot.graph(report, ax=axes["graph"])
figure.savefig(Path(__file__).with_name("twins.png"), dpi=180)
