"""The main journeys, in a real browser, with the command line's figures as the known answer."""

import json
import re
import tomllib

import pandas as pd
import pytest

from fairtwin.datasets import make_hiring

PATIENCE = 300_000  # Milliseconds. A first run compiles the kernels.


@pytest.fixture(scope="module")
def server(started):
    with started() as running:
        yield running


class User:
    """Each action waits until the page has shown what came of it."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def wait(self):
        self.page.locator("body:not(.waiting) #page:not([data-busy])").wait_for()
        self.page.wait_for_load_state()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.wait()

    def go(self, name, heading, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.reach(heading)

    def reach(self, heading):
        self.page.get_by_role("heading", name=heading).first.wait_for()
        self.wait()

    def give(self, control, name):
        with self.page.expect_navigation():
            self.page.set_input_files(f"#file-{control}", self.folder / name)
        self.wait()

    def start(self, table, job):
        table.to_csv(self.folder / "people.csv", index=False)
        self.give("table", "people.csv")
        self.go("Continue", "What do you want to do?")
        self.go(job, "Who is compared?")

    def choose(self, control, value):
        self.page.select_option(control, value)
        self.wait()

    def tick(self, label):
        self.page.get_by_label(label).check()
        self.wait()

    def look_up(self, person):
        self.go("One person", "Look up", "link")
        self.page.fill("#person", person)
        self.press("Look up")
        return self.text("#found")

    def download(self, *names):
        self.page.get_by_role("link", name="Download", exact=True).click()
        self.page.get_by_text("Options file", exact=True).wait_for()
        self.wait()
        for name in names:
            with self.page.expect_download() as arriving:
                self.page.get_by_role("link", name=name).click()
            arriving.value.save_as(self.folder / f"app-{name}")
        return [self.folder / f"app-{name}" for name in names]

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    def steps(self):
        return [tier.locator(".chip > bdi").all_inner_texts() for tier in self.page.locator(".tier").all()]


@pytest.fixture
def user(browser, server, tmp_path):
    """Someone on the start page. No journey may log an error, or reach for another address."""
    context, events = browser.new_context(viewport={"width": 1200, "height": 900}), []
    context.set_default_timeout(PATIENCE)
    context.on("console", lambda message: events.append(message.text))
    context.on("weberror", lambda error: events.append(error.error))
    context.on(
        "request", lambda request: request.url.startswith(server.address) or events.append(request.url)
    )
    page = context.new_page()
    page.goto(server.address)
    yield User(page, tmp_path)
    page.goto(server.address)
    while page.get_by_role("button", name="Close").count():
        with page.expect_navigation():
            page.get_by_role("button", name="Close").first.click()
    context.close()
    assert events == []


def same_figures(command_line, job, options, figures):
    command_line(f"{job} --options {options.name} --json figures.json")
    ours = json.loads(figures.read_text(encoding="utf-8"))
    assert ours == json.loads(figures.with_name("figures.json").read_text(encoding="utf-8"))
    return ours


def test_a_pay_study_with_a_budget_equals_the_command_lines_and_opens_again(user, payroll, command_line):
    page = user.page
    user.start(payroll, "Study pay")
    assert re.search(rf"Suggested.*Male\s+{(payroll.sex == 'Male').sum()}", user.text("#ask-baseline"), re.S)
    user.tick("department")
    user.go("Study pay", "Your pay study")
    opening = page.frame_locator("#report").locator(".summary").inner_text()
    page.locator("#report[style*=height]").wait_for()
    assert page.evaluate("report.offsetHeight >= report.contentDocument.documentElement.scrollHeight")

    user.go("Raises", "less basic pay", "link")
    whole = user.text("#cost")
    page.click("#slider")
    user.wait()
    budget, cost = float(page.input_value("#budget")), user.text("#cost")
    assert budget == pytest.approx(float(whole.replace(",", "")) / 2, rel=0.02)
    gaps, top = user.text("#gaps"), page.locator("button.link").first.inner_text()
    assert "Nobody has the id “x”" in user.look_up("x")
    person = user.look_up(top)

    files = user.download("fairtwin.toml", "figures.json", "report.html", "raises.xlsx", "workbook.xlsx")
    figures = same_figures(command_line, "pay", *files[:2])
    assert figures["options"]["factors"] == ["department", "tenure"]
    assert figures["summary"][0] in opening
    assert (figures["raises"]["budget"], f"{figures['raises']['cost']:,.0f}") == (budget, cost)
    assert f"→ {figures['raises']['after']['Female']['mean_gap']:.1f}%" in gaps
    assert files[2].read_bytes() == (user.folder / "report.html").read_bytes()
    for name in ("workbook.xlsx", "raises.xlsx"):
        ours, theirs = (pd.read_excel(user.folder / f"{side}{name}", None) for side in ("app-", ""))
        assert ours.keys() == theirs.keys()
        assert all(ours[sheet].equals(theirs[sheet]) for sheet in ours)
    assert ours["Raises"].set_index("id").loc[int(top), "reason"] in person

    # Next year, with a column renamed.
    payroll.rename(columns={"salary": "base"}).to_csv(user.folder / "next.csv", index=False)
    user.go("fairtwin", "From a spreadsheet", "link")
    user.give("table", "next.csv")
    user.give("options", files[0].name)
    user.go("Who and what", "Who is compared?", "link")
    assert "no column “salary”" in user.text("#ask-pay")
    user.choose("#pay", "base")
    user.give("previous", "next.csv")
    assert "has the name of" in user.text("#ask-previous")
    (user.folder / "last.csv").write_bytes((user.folder / "next.csv").read_bytes())
    user.give("previous", "last.csv")
    user.go("Study pay", "Your pay study")
    assert "Last year" in page.frame_locator("#report").locator(".summary").inner_text()
    user.go("Raises", "less basic pay", "link")
    assert user.text("#cost") == cost


def test_an_audit_from_columns_put_in_order_equals_the_command_lines(user, payroll, command_line):
    page = user.page
    user.start(payroll, "Audit an outcome")
    user.go("Continue", "What comes before what?")
    assert user.steps() == [["sex", "age"], ["department", "tenure"], ["grade"], ["salary"]]
    user.press("Leave all out")
    for name in ("department", "tenure", "age"):
        user.press(f"Use {name}")
    page.drag_and_drop("#chip-grade > bdi", "[data-slot='4']")
    user.wait()
    page.drag_and_drop("#chip-age > bdi", ".unused")
    user.wait()
    page.drag_and_drop("#chip-department > bdi", "[data-slot='4']")
    user.wait()
    assert user.steps() == [["sex"], ["tenure"], ["department"], ["grade"], ["salary"]]
    page.get_by_label("Move department later").focus()
    for _ in range(2):  # The focus follows the column.
        page.keyboard.press("Enter")
        user.wait()
    user.tick("grade is an accepted reason")
    page.reload()
    chosen = [["sex"], ["tenure"], ["grade"], ["department"], ["salary"]]
    assert user.steps() == chosen
    assert "“grade” will stay, because you accept it" in user.text("#meaning")
    assert page.locator("svg .resolving text").all_text_contents() == ["grade"]

    user.go("Run the audit", "Your audit")
    woman = payroll[payroll.sex == "Female"].iloc[0]
    person = user.look_up(str(woman.id))
    options, figures, twins = user.download("fairtwin.toml", "figures.json", "twins.csv")
    assert tomllib.loads(options.read_text(encoding="utf-8"))["tiers"] == chosen
    assert same_figures(command_line, "audit", options, figures)["graph"]["resolving"] == ["grade"]
    command_line(f"adapt --options {options.name} --out twins.csv")
    assert pd.read_csv(twins).equals(pd.read_csv("twins.csv").drop(columns=["age", "salary"]))
    printed = command_line(f"explain --options {options.name} --id {woman.id}").partition("Over all draws")[2]
    expected, low, high = re.search(r"salary\s+(\d+)\s+(\d+)\s+(\d+)", printed.replace(",", "")).groups()
    assert re.search(rf"salary\s+{woman.salary}\s+{expected}\s.*\s{low} to {high}\s", person)

    assert "out of date" not in user.text()
    user.go("Order", "What comes before what?", "link")
    user.tick("tenure is an accepted reason")
    user.go("Result", "Your audit", "link")
    assert "This result is out of date" in user.text()
    page.go_back()
    user.reach("What comes before what?")
    page.get_by_label("tenure is an accepted reason").uncheck()
    user.go("Result", "Your audit", "link")
    assert "out of date" not in user.text()


def test_selection_rates_by_keyboard_alone_equal_the_command_lines(user, command_line):
    page = user.page

    def tab_to(words, key="Enter"):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("(e => (e.labels?.[0] ?? e).innerText)(document.activeElement)").startswith(
                words
            ):
                return page.keyboard.press(key)
        pytest.fail(f"The keyboard does not reach {words}.")

    tab_to("4,000 job applicants")
    user.reach("Was your table read correctly?")
    tab_to("Continue")
    user.reach("What do you want to do?")
    tab_to("Check selection rates")
    user.reach("Who is compared?")
    tab_to("field", "Space")
    tab_to("Check the rates")
    user.reach("Your selection rates")
    options, figures, table = user.download("fairtwin.toml", "figures.json", "example-hiring.csv")
    table.rename(table.with_name("example-hiring.csv"))
    tables = same_figures(command_line, "impact", options, figures)["tables"]
    assert [one["by"] for one in tables] == [["sex"], ["field"], ["sex", "field"]]
    rates = {row["group"]: row["rate"]["value"] for row in tables[0]["rows"]}
    assert rates == pytest.approx(make_hiring(4000).table.groupby("sex")["hired"].mean().to_dict())


def test_a_workbook_is_corrected_where_each_error_stands(user, payroll):
    page = user.page
    payroll = payroll.astype({"tenure": object}).assign(
        start=[f"0{1 + n % 9}/0{1 + n % 7}/2020" for n in range(400)]
    )
    payroll.loc[[3, 9], "tenure"] = "tbc"
    with pd.ExcelWriter(user.folder / "staff.xlsx") as book:
        payroll.assign(a=1, b=2).to_excel(book, sheet_name="Old", index=False)
        payroll.to_excel(book, sheet_name="New", index=False)
    user.give("table", "staff.xlsx")
    user.choose("#sheet", "New")
    assert "400 rows and 8 columns" in user.text()
    user.press("Dates look like: 31/12/2024")
    assert page.get_by_label("Read start as").locator("option:checked").inner_text() == "Dates or times"
    user.go("Continue", "What do you want to do?")
    user.go("Make a table of twins", "Who is compared?")
    user.go("Continue", "What comes before what?")

    page.get_by_text("Paste a graph").click()
    page.fill("#graph", "dag {\nsex -> tenur -> salary\n}")
    page.locator("#paste .problem", has_text="no column “tenur”").wait_for()
    page.fill("#graph", 'dag {\nsex [exposure,pos="0,1"]\nsex -> {tenure start} -> salary\n}')
    user.go("Make the twins", "Was your table read correctly?")
    assert "“tbc” in data row 4" in user.text("#column-5 .problem")
    assert page.evaluate("document.activeElement.className") == "problem"
    user.press("Counts as missing: tbc")
    assert user.text("#column-5 summary").strip() == "2"
    user.go("Order", "What comes before what?", "link")
    user.go("Make the twins", "Your twins")
    assert page.locator(".figures tbody th").all_inner_texts() == ["start", "tenure", "salary"]
    twins = pd.read_excel(*user.download("twins.xlsx"))
    assert set(twins.sex) == {"Male"}
    assert twins.grade.equals(payroll.grade)


def test_hostile_text_stays_text_in_a_narrow_dark_window(user, payroll):
    page = user.page
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    image, long = "<img src=x>:\"'", "سنوات_الخدمة" * 6
    payroll = payroll.rename(columns={"department": image, "tenure": long, "age": "{{ 7*7 }} 年齢"})

    def check(*texts):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("main :is(img, script)").count() == 0
        assert all(text in user.text() for text in texts)

    check()
    user.start(payroll.replace({"Male": "<script>", "Female": "</b>&amp;"}), "Audit an outcome")
    check("<script>", "</b>&amp;")
    user.go("Table", "Was your table read correctly?", "link")
    check(image, long, "{{ 7*7 }} 年齢")
    user.go("Order", "What comes before what?", "link")
    user.tick(f"{image} is an accepted reason")
    user.press(f"Move {image} later")
    check(f"“{image}” will stay")
    user.go("Run the audit", "Your audit")
    check()
    user.look_up("1")
    check(image, "<script>")
    assert page.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(18, 23, 28)"


def test_a_run_is_cancelled_while_another_tab_keeps_its_own_table(user, server):
    page = user.page
    user.start(make_hiring(50_000).table, "Audit an outcome")
    user.go("Continue", "What comes before what?")
    other = User(page.context.new_page(), user.folder)
    other.page.goto(server.address)
    other.go("A payroll", "Was your table read correctly?")
    page.get_by_role("button", name="Run the audit").click()
    user.go("Cancel", "What comes before what?")
    assert user.steps()[-1] == ["hired"]
    assert page.get_by_role("link", name="Result").count() == 0
    other.page.reload()
    assert "1,200 rows" in other.text()
    user.go("Job", "What do you want to do?", "link")
    user.go("Check selection rates", "Who is compared?")
    user.go("Check the rates", "Your selection rates")


def test_a_file_past_the_limit_is_refused_before_it_is_sent(user):
    with (user.folder / "large.csv").open("wb") as file:
        file.truncate(200_000_001)
    user.page.set_input_files("#file-table", user.folder / "large.csv")
    assert re.search("up to 200 MB.*command line", user.text(".drop .problem"))
