"""The page, as text and in a real browser."""

import importlib.util
import os
import re
import shutil
from html import unescape

import pytest


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not (chromium and importlib.util.find_spec("playwright")):
        give_up = pytest.fail if "FAIRTWIN_REQUIRE_BROWSER" in os.environ else pytest.skip
        give_up("needs Playwright, and chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium)
        yield opened
        opened.close()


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
    assert page.locator("h2").count() == 8
    assert page.locator("#graph svg").is_visible()
    for media, width in (("screen", 1280), ("screen", 400), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == []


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
    in_plots = set(page.locator("svg text").all_text_contents())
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
