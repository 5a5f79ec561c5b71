"""Users' pipelines read the JSON, so no key may go. json_keys.txt has a line for each kind of object."""

from collections import defaultdict
from pathlib import Path

import pytest

from fairtwin import audit

NAMED_ELSEWHERE = (".person", ".twin", ".differs", ".adapter")  # By columns, and by the adapter's options.


def collect(value, path, shapes):
    if isinstance(value, list):
        for item in value:
            collect(item, f"{path}[]", shapes)
    elif isinstance(value, dict) and not path.endswith(NAMED_ELSEWHERE):
        shapes[path].add(" ".join(sorted(value)))
        for key, item in value.items():
            collect(item, f"{path}.{key}", shapes)


@pytest.mark.filterwarnings("ignore::fairtwin.FairtwinWarning")
def test_the_keys_are_the_recorded_ones_whatever_the_data(full_report, hostile_report, linear):
    adapter, table = linear(300, graph="{a b} -> w; {a z} -> y", protected=["a", "b"], baseline=("m", 0))
    table["b"], table["z"] = table["id"] % 2, table["z"] + 5 * (table["a"] == "f")
    crossed = audit(adapter, table.assign(points=table["w"]), scores="points", favourable="high")
    shapes = defaultdict(set)
    adapter, table = linear(300)
    table.loc[9, "y"] = 1000
    compared = audit(
        adapter, table, compare=["a -> {z w}; {a z w} -> y"], sample_weight=1 + 99 * (table["id"] < 4)
    )
    for report in (full_report, hostile_report, crossed, compared):
        collect(report.to_dict(), "report", shapes)
    lines = sorted(f"{path}: {keys}" for path, found in shapes.items() for keys in found)
    assert len(lines) == len(shapes)
    recorded = Path(__file__).with_name("json_keys.txt")
    assert lines == recorded.read_text().splitlines()
