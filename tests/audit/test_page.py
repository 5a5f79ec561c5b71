"""The page, as text and in a real browser."""

import re
from html import unescape
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from fairtwin import FairAdapter, audit
from fairtwin._reports.charts import COLOURS, palette


def opened(browser, report, path):
    """Open a report, and return the page and everything that it did besides showing itself."""
    report.to_html(path)
    # Without the page's own security policy, so that the escaping is tested and not only its safety net.
    page, events = browser.new_page(bypass_csp=True, offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.goto(path.as_uri(), wait_until="load")
    return page, events


def test_the_report_opens_offline_and_fits_screen_and_paper(browser, full_report, tmp_path):
    page, events = opened(browser, full_report, tmp_path / "report.html")
    assert page.locator("h2").count() == 9
    assert page.locator("svg.graph").is_visible()
    for media, width in (("screen", 1280), ("screen", 400), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == []


@pytest.fixture(scope="module")
def foreign_report():
    rng = np.random.default_rng(0)
    group = rng.choice(["رجال", "نساء", "yes", "no"], 600)
    long = [
        f"Senior_Principal_Officer_{part}_of_the_Northern_Regional_Division" for part in ("Audit", "Sales")
    ]
    table = pd.DataFrame(
        {"g": group, long[0]: rng.choice([*long, "情報システム部門の上級管理職および専門技術者"], 600)}
    )
    table[long[1]] = rng.normal(size=600)
    table["pay"] = 5e6 + 4e5 * (group == "رجال") + 1e5 * rng.normal(size=600)
    edges = [("g", "pay"), *(edge for name in long for edge in (("g", name), (name, "pay")))]
    adapter = FairAdapter(edges, protected="g", baseline="رجال", outcome="pay")
    others = {f"{long[0]}_{number}.dag": edges for number in range(4)}
    options = {"favourable": "high", "unit": long[0], "people": 2, "compare": others}
    return audit(adapter, table, model=lambda rows: rows[long[1]], **options)


def test_a_wide_table_shows_that_it_scrolls_and_can_be_reached_by_keyboard(browser, foreign_report, tmp_path):
    page, _ = opened(browser, foreign_report, tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 900})
    wide = page.locator(".scrutiny-section .scroll").last
    assert wide.evaluate("one => one.scrollWidth > one.clientWidth && one.tabIndex == 0")
    wide.scroll_into_view_if_needed()
    box = wide.bounding_box()
    edge = {"x": box["x"] + box["width"] - 2, "y": box["y"] + 1, "width": 1, "height": 1}
    assert imread(BytesIO(page.screenshot(clip=edge)))[0, 0, 0] < 0.9


def test_charts_keep_their_marks_in_forced_colours(browser, full_report, tmp_path):
    page, _ = opened(browser, full_report, tmp_path / "report.html")
    page.emulate_media(forced_colors="active")
    colour = page.locator(".bar.orange").first.evaluate("one => getComputedStyle(one).backgroundColor")
    assert colour == "rgb(230, 159, 0)"


def test_no_two_groups_of_a_chart_share_a_colour():
    assert len({COLOURS[look] for look in palette(24)}) == 24


def test_long_and_foreign_names_are_whole_and_legible_on_a_phone_and_on_paper(
    browser, foreign_report, tmp_path
):
    page, _ = opened(browser, foreign_report, tmp_path / "report.html")
    for media, width, boxes in (("screen", 390, "html, .chart"), ("print", 680, "html, .chart, .scroll")):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        spills = page.eval_on_selector_all(boxes, "all => all.map(one => one.scrollWidth - one.clientWidth)")
        assert max(spills) <= 1
        heights = "all => all.map(one => one.getBoundingClientRect().height)"
        assert min(page.eval_on_selector_all("svg text, .label, .axis span, .legend span", heights)) >= 10
    assert len(set(names := page.locator("svg text").all_text_contents())) == len(names)
    assert "情報システム部門の上級管理職および専門技術者" in page.locator(".legend span").all_text_contents()
    links = page.eval_on_selector_all(
        "a", "all => all.map(one => document.querySelector(one.hash) && one.text)"
    )
    assert None not in links
    assert {entry["variable"] for entry in foreign_report.to_dict()["distributions"]} <= set(links)


def test_an_arabic_name_does_not_reverse_the_figures_beside_it(browser, foreign_report, tmp_path):
    page, _ = opened(browser, foreign_report, tmp_path / "report.html")
    page.add_style_tag(content="p { white-space: nowrap }")
    lefts = """all => all.map(one => [...one.firstChild.data.matchAll(/[0-9][0-9,.]*/g)].map(found => {
        const range = new Range();
        range.setStart(one.firstChild, found.index), range.setEnd(one.firstChild, found.index + 1);
        return range.getBoundingClientRect().left;
    }))"""
    assert all(line == sorted(line) for line in page.eval_on_selector_all(".lead p, .details p", lefts))


def test_the_first_screen_has_the_findings_in_order(browser, pay, tmp_path):
    page, _ = opened(browser, audit(pay.adapter(), pay.table), tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 844})
    gap, unexplained, cost = page.locator(".lead p").all_text_contents()
    assert ("a gap of" in gap, "The unexplained gap is" in unexplained, "The cost of" in cost) == (True,) * 3
    lead = page.locator(".lead").bounding_box()
    assert lead["y"] + lead["height"] < 844


def test_the_security_policy_blocks_nothing_that_the_report_needs(browser, full_report):
    page, messages = browser.new_page(offline=True), []
    page.on("console", lambda message: messages.append(message.text))
    page.set_content(full_report._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == "Fair twin audit"
    assert messages == []


def test_hostile_names_show_as_text(browser, hostile_report, tmp_path):
    page, events = opened(browser, hostile_report, tmp_path / "report.html")
    assert events == []
    assert page.locator("script, img, [onload]").count() == 0
    assert page.title() == "</title><script>window.ran=1</script>"
    in_plots = set(page.locator("svg text, .chart .label, .legend span").all_text_contents())
    assert {"<script>", "$x$", "_hidden", "_under", "<b>g</b>", "日本 & -->", "<img src=x>"} <= in_plots
    in_tables = {cell.strip() for cell in page.locator("th").all_text_contents()}
    assert {"<script>", "$x$", "</style>y"} <= in_tables
    assert "By {{ 7*7 }}" in page.locator("h3").all_text_contents()


def test_the_page_refers_to_nothing_outside_itself(hostile_report):
    page = hostile_report.to_html()
    assert not re.search(r"<script|<img|https?:|@import", page)
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'href="([^"]*)"', page))


def test_the_page_is_reproducible_and_gives_no_verdict(full_report):
    page = full_report.to_html()
    assert page == full_report.to_html()
    assert all(paragraph in unescape(page) for paragraph in full_report.to_dict()["summary"])
    assert not re.search(r"\b(is fair|unfair|compliant|lawful|discriminat\w+|None|nan)\b", str(full_report))


@pytest.mark.filterwarnings("ignore:Small groups")
def test_a_page_of_amounts_is_written_when_only_the_baseline_can_be_shown():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": ["M"] * 92 + ["F", "X"] * 4, "years": rng.random(100)})
    table["salary"] = 3e4 * np.exp(table.years + rng.normal(0, 0.1, 100))
    graph = "sex -> years -> salary; sex -> salary"
    adapter = FairAdapter(graph, protected="sex", baseline="M", outcome="salary")
    page = audit(adapter, table).to_html()
    assert "Means and medians" in page
    assert "Adjusted gap, by regression" not in page
