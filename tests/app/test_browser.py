"""What a user can do and undo, in a real browser, with the command line's figures as the known answer."""

import os
import re
import signal
import sys
import tomllib
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

from fairtwin.datasets import make_hiring

PATIENCE = 300_000  # Milliseconds. A first run compiles the kernels.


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

    def go(self, name, heading, role="button", exact=False):
        self.page.get_by_role(role, name=name, exact=exact).first.click()
        self.reach(heading)

    def reach(self, heading):
        self.page.get_by_role("heading", name=heading).first.wait_for()
        self.wait()

    def give(self, control, name):
        with self.page.expect_navigation():
            self.page.set_input_files(f"#file-{control}", self.folder / name)
        self.wait()

    def start(self, table, job, name="people.csv"):
        if table is not None:
            table.to_csv(self.folder / name, index=False)
        self.give("table", name)
        self.go("Continue", "What do you want to do?")
        self.go(job, "Who is compared?")

    def choose(self, control, value):
        self.page.select_option(control, value)
        self.wait()

    def tick(self, label):
        self.page.get_by_label(label, exact=True).first.check()
        self.wait()

    def fill(self, control, text):
        self.page.fill(control, text)
        self.wait()

    def amount(self, selector):
        return float(self.text(selector).replace(",", ""))

    def look_up(self, person):
        self.go("One person", "Look up", "link")
        self.page.fill("#person", person)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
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
    context.on("console", lambda message: message.type != "error" or events.append(message.text))
    context.on("weberror", lambda error: events.append(error.error))
    context.on(
        "request", lambda request: request.url.startswith(server.address) or events.append(request.url)
    )
    page = context.new_page()
    page.goto(server.address)
    yield User(page, tmp_path)
    page.goto(server.address)
    for link in [one.get_attribute("href") for one in page.get_by_role("link", name="Save or close").all()]:
        context.request.post(f"http://{server.host}{link}", form={"close": "unsaved"})
    context.close()
    assert events == []


def test_a_plan_is_read_as_typed_and_edited_by_person_and_equals_the_command_lines(
    user, payroll, same_figures
):
    page = user.page
    payroll = payroll.astype({"id": "Int64"}).assign(**{"net pay": payroll.salary // 2})
    payroll.loc[payroll.index % 2 == 1, "id"] = None
    payroll.to_csv(user.folder / "people.csv", index=False, sep=";", decimal=",")
    user.start(None, "Study pay")
    assert page.locator("input:checked[name*='net pay']").count() == 0
    user.tick("department")
    for key in ["Up"] * 2 + ["Down"] * 2:  # Past both accepted reasons, and back.
        page.press("#category", f"Arrow{key}")
        user.wait()
    user.go("Study pay", "Your pay study")
    page.locator("#report[style*=height]").wait_for()
    assert page.evaluate("report.offsetHeight >= report.contentDocument.documentElement.scrollHeight")

    user.go("Raises", "less basic pay", "link")
    whole = user.text("#cost")
    page.click("#slider")
    user.wait()
    assert user.amount("#cost") == pytest.approx(float(whole.replace(",", "")) / 2, rel=0.03)
    user.fill("#budget", "50k")
    assert "“50k” cannot be used" in user.text("#ask-budget")
    for typed in ("50.000", "50.000,-"):
        user.fill("#budget", typed)
        assert ("Read as 50\u202f000" in user.text("#ask-budget"), user.amount("#cost")) == (
            True,
            pytest.approx(50_000, abs=2),
        )
    user.fill("#budget", "50,000")
    user.press("50\u202f000")
    user.fill("#cap", "2,5")
    assert "Read as 2,5%" in user.text("#ask-cap")

    assert not re.search(r"\b(nan|None|NA)\b", user.text("#list"))
    row = page.locator("#list tr", has=page.get_by_role("link", name="row ")).first
    name, cost = row.get_by_role("link").inner_text(), user.amount("#cost")
    earlier = float(row.locator("b").inner_text().replace(",", ""))
    row.get_by_role("textbox").fill("9000")
    user.wait()
    assert user.amount("#cost") == pytest.approx(cost + 9000 - earlier, abs=2)
    assert "over budget" in user.text(".effect")
    gaps, theirs = user.text("#gaps"), payroll.iloc[int(name.split()[1]) - 1]
    user.go(name, name, "link", exact=True)
    person = user.text("#paid")
    assert all(part in person for part in (f"{theirs.salary:,}", theirs.department, "comparator", "9,000"))
    assert "Nobody has the id “x”" in user.look_up("x")

    files = user.download("fairtwin.toml", "figures.json", "report.html", "raises.xlsx", "workbook.xlsx")
    figures = same_figures(f"pay --options {files[0].name}", files[1])
    assert figures["options"]["factors"] == ["department", "tenure"]
    assert (figures["raises"]["budget"], figures["raises"]["cap"]) == (50_000, 0.025)
    assert f"→ {figures['raises']['after']['Female']['mean_gap']:.1f}%" in gaps
    assert files[2].read_bytes() == (user.folder / "report.html").read_bytes()
    for file in ("workbook.xlsx", "raises.xlsx"):
        ours, commands = (pd.read_excel(user.folder / f"{side}{file}", None) for side in ("app-", ""))
        assert ours.keys() == commands.keys()
        assert all(ours[sheet].equals(commands[sheet]) for sheet in ours)
    assert ours["Raises"].loc[theirs.name, "reason"] in person

    # An options file's budget holds for the result that is there.
    files[0].write_text(files[0].read_text().replace("50000", "0").partition("[pay.set_raises]")[0])
    user.go("Table", "Was your table read correctly?", "link")
    page.once("dialog", lambda dialog: dialog.accept())
    user.give("options", files[0].name)
    user.go("Result", "Your pay study", "link")
    user.go("Raises", "less basic pay", "link")
    assert user.amount("#cost") == 0


def test_a_study_lasts_through_another_job_another_tab_and_another_year(user, server, payroll):
    page = user.page

    def workbook(name, table, sheet):
        with pd.ExcelWriter(user.folder / name) as book:
            table.to_excel(book, sheet_name=sheet, index=False)
            table[:0].iloc[:, :1].to_excel(book, sheet_name="Notes")
        return name

    user.start(None, "Study pay", workbook("last.xlsx", payroll, "2024"))
    user.go("Study pay", "Your pay study")
    user.go("Raises", "The raises", "link")
    other = User(page.context.new_page(), user.folder)
    other.page.goto(page.url)
    user.fill("#budget", "20000")
    user.fill("#list input >> nth=0", "777")
    other.page.locator("#cost", has_text=user.text("#cost")).wait_for()
    assert other.page.input_value("#budget") == "20\u202f000"
    other.page.close()
    user.go("Job", "What do you want to do?", "link")
    user.go("Make a table of twins", "Who is compared?")
    user.go("Continue", "What comes before what?")
    user.go("Make the twins", "Your twins")
    user.go("Job", "What do you want to do?", "link")
    user.go("Study pay", "Your pay study")

    user.go("fairtwin", "From a spreadsheet", "link")
    user.go("Save or close last.xlsx", "Save this study", "link")
    assert "Close without saving" in user.text()
    with page.expect_download() as arriving:
        page.locator("a.primary").click()
    arriving.value.save_as(saved := user.folder / arriving.value.suggested_filename)
    with zipfile.ZipFile(saved) as archive:
        held = b"".join(map(archive.read, archive.namelist())).decode()
    assert not {*re.findall(r"\b\d+\b", held)} & {*payroll.salary.astype(str)}
    page.get_by_text("No change would be lost").wait_for()
    user.go("Close", "From a spreadsheet")

    user.give("table", saved.name)
    user.reach("Open the table for this study")
    user.give("table", workbook("next.xlsx", payroll.rename(columns={"salary": "base"}), "2025"))
    user.press("Read the sheet “2025”")
    user.go("Who and what", "Who is compared?", "link")
    assert "no column “salary”" in user.text("#ask-pay")
    user.choose("#pay", "base")
    user.give("previous", workbook("next.xlsx", payroll.rename(columns={"salary": "base"})[:300], "2024"))
    user.press("Use the sheet “2024”")
    user.go("Study pay", "Your pay study")
    assert "Last year" in page.frame_locator("#report").locator("body").inner_text()
    user.go("Raises", "The raises", "link")
    assert user.amount("#cost") == pytest.approx(20_000, abs=2)
    assert "777.00" not in user.text("#list")
    user.press("Apply them to this table")
    assert "777.00" in user.text("#list")


def test_job_points_and_an_edited_list_give_the_command_lines_figures(user, payroll, same_figures):
    points = pd.DataFrame({"department": payroll.department.unique(), "skills": [40, 50, 70, 90]})
    points.assign(effort=[90, 20, 60, 50]).to_excel(user.folder / "points.xlsx", index=False)
    pd.DataFrame({"id": [1, 2], "raise": [100, 250]}).to_csv(user.folder / "edited.csv", index=False)
    user.start(payroll, "Study pay")
    user.page.get_by_text("Categories of equal value").click()
    user.choose("#job", "department")
    user.give("job_points", "points.xlsx")
    user.fill("[name='job_weights:skills']", "2,5")
    user.fill("[name='job_weights:effort']", "1")
    user.fill("#job_bands", "2")
    user.go("Study pay", "Your pay study")
    user.go("Raises", "The raises", "link")
    user.page.get_by_text("More limits").click()
    user.give("edited", "edited.csv")
    user.fill("#employer_costs", "20")
    assert user.amount("#cost") == 420
    same_figures(
        "pay people.csv --protected sex --baseline Male --pay salary --factors tenure --id-column id "
        "--job department --job-points points.xlsx --job-weights skills=2.5 --job-weights effort=1 "
        "--job-bands 2 --edited edited.csv --employer-costs 0.2",
        *user.download("figures.json"),
    )


def test_an_audit_from_columns_put_in_order_equals_the_command_lines(
    user, payroll, command_line, same_figures
):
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
    for _ in range(2):
        user.press("Move department later")
    assert ("cannot come after" in user.text("#steps"), page.locator("svg").count()) == (True, 0)
    for _ in range(2):
        user.press("Move department earlier")
    user.go("Who and what", "Who is compared?", "link")
    for control, keys in (("#protected", ["Down"] * 3 + ["Up"] * 3), ("#outcome", ["Up"] * 3 + ["Down"] * 3)):
        for key in keys:
            page.press(control, f"Arrow{key}")
            user.wait()
    page.get_by_text("Decisions", exact=True).click()
    page.check("#export_columns-age")
    user.go("Continue", "What comes before what?")
    assert (user.steps(), page.is_checked("#accept-grade")) == (chosen, True)

    user.go("Run the audit", "Your audit")
    woman = payroll[payroll.sex == "Female"].iloc[0]
    person = user.look_up(str(woman.id))
    options, figures, twins = user.download("fairtwin.toml", "figures.json", "twins.csv")
    assert tomllib.loads(options.read_text(encoding="utf-8"))["tiers"] == chosen
    assert same_figures(f"audit --options {options.name}", figures)["graph"]["resolving"] == ["grade"]
    assert pd.read_csv(twins).equals(pd.read_csv("twins.csv"))
    assert "age" in pd.read_csv(twins)
    printed = command_line(f"explain --options {options.name} --id {woman.id}").partition("Over all draws")[2]
    expected = re.search(r"salary\s+(\d+)", printed.replace(",", ""))[1]
    assert re.search(rf"salary\s+{woman.salary}\s+{expected}\s", person)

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


def test_selection_rates_of_cut_and_inferred_groups_equal_the_command_lines(user, same_figures):
    page, people = user.page, make_hiring(600).table[["sex", "age", "hired"]]
    people = people.assign(id=people.index, p_a=(people.index % 9 + 1) / 10, land="Österreich")
    people = people.assign(p_b=1 - people.p_a, hired=people.hired.map({1: "Yes"}))
    totals = pd.DataFrame({"sex": ["Total"]})
    pd.concat([people, totals]).to_csv(user.folder / "people.csv", index=False, encoding="cp1252")
    user.give("table", "people.csv")
    user.press("Western European")
    user.go("Continue", "What do you want to do?")
    user.go("Check selection rates", "Who is compared?")
    user.press("Leave that row out")
    user.tick("land")
    assert "holds only “Österreich”" in user.text("#ask-groups")
    user.press("Leave “land” out")
    user.tick("age")
    user.fill("#ask-cuts input", "30; 40")
    user.choose("#selected", "hired")
    user.tick("Are the other decision")
    page.get_by_text("Small categories").click()
    for control, text in (("#min_share", "2"), ("#min_share_reason", "Too few"), ("#hide_below", "3")):
        user.fill(control, text)
    user.go("Check the rates", "Your selection rates")
    figures, table = user.download("figures.json", "people (no totals).csv")
    common = f"impact '{table.name}' --encoding cp1252 --selected hired --favourable Yes"
    common += " --blank-decisions opposite --min-share 0.02 --min-share-reason 'Too few' --hide-below 3"
    tables = same_figures(f"{common} --groups sex age --cuts age=30,40", figures)["tables"]
    assert {row["group"] for row in tables[1]["rows"]} == {"under 30", "30 to under 40", "40 or over"}

    user.go("Who and what", "Who is compared?", "link")
    page.get_by_text("Groups that are only inferred").click()
    for name in ("p_a", "p_b"):
        page.check(f"#probabilities-{name}")
    user.go("Check the rates", "Your selection rates")
    assert same_figures(f"{common} --probabilities p_a p_b", *user.download("figures.json"))["inferred"]


def test_a_workbook_is_corrected_where_each_error_stands(user, payroll):
    page = user.page
    payroll = payroll.astype({"tenure": object}).assign(
        start=[f"0{1 + n % 9}/0{1 + n % 7}/2020" for n in range(400)]
    )
    payroll.loc[[3, 9], "tenure"] = "tbc"
    payroll["scale"] = [f"Band {chr(65 + n % 98 // 14)}{1 + n % 14}" for n in range(400)]
    with pd.ExcelWriter(user.folder / "staff.xlsx") as book:
        payroll.assign(a=1, b=2).to_excel(book, sheet_name="Old", index=False)
        payroll.to_excel(book, sheet_name="New", index=False)
    user.give("table", "staff.xlsx")
    user.choose("#sheet", "New")
    assert "400 rows and 9 columns" in user.text()
    user.choose("#column-9-kind", "ordered")
    levels = page.input_value("#column-9-levels").splitlines()
    assert levels == payroll.scale[:98].tolist()
    user.fill("#column-9-levels", "\n".join(levels[:90]))
    user.press("Add 8 levels at the end")
    assert page.input_value("#column-9-levels").splitlines() == levels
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


@contextmanager
def paused_children(server):
    """No run can end meanwhile, however long the browser takes."""
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            found += [int(status.parent.name)] * (f"PPid:\t{server.process.pid}\n" in status.read_text())

    def tell(what):
        for child in found:
            with suppress(ProcessLookupError):
                os.kill(child, what)

    tell(signal.SIGSTOP)
    try:
        yield
    finally:
        tell(signal.SIGCONT)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_run_is_cancelled_while_another_tab_keeps_its_own_table(user, server):
    page = user.page
    user.start(make_hiring(300).table, "Audit an outcome")
    user.go("Continue", "What comes before what?")
    other = User(page.context.new_page(), user.folder)
    other.page.goto(server.address)
    other.go("A payroll", "Was your table read correctly?")
    with paused_children(server):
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
