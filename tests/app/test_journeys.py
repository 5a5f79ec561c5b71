"""Three whole jobs from untidy workbooks, by keyboard alone, in Firefox. The longest is in Chromium too.

The known answers come from the command line, with flags that are written here and not by the app.
"""

import json
import os
import shutil
import socket
import subprocess
import time
import zipfile

import numpy as np
import pandas as pd
import pytest

from fairtwin.datasets import make_hiring, make_pay, make_payroll

PATIENCE = 300  # Seconds. A first run compiles the kernels.
IDLE = "document.readyState == 'complete' && !document.querySelector('.waiting, [data-busy]')"
NAME = "(e => (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).trim())"
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Space": " ", "ArrowDown": "\ue015"}
CONTROLS = "[...document.querySelectorAll('a, button, input, select, textarea, summary')]"


class Keyboard:
    """A browser gives `run`, `key`, `type`, `visit` and `pick`, the last for the system's file dialog."""

    def until(self, found):
        deadline = time.monotonic() + PATIENCE
        while not (answer := found()):
            assert time.monotonic() < deadline, self.text()
            self.run("new Promise(requestAnimationFrame)")
        return answer

    def text(self, selector="main"):
        return self.run(f"document.querySelector('{selector}')?.innerText") or ""

    def see(self, words):
        self.until(lambda: words in self.text() and self.run(IDLE))

    def reach(self, wanted):
        """Tab forward or back to the control with this "#id", or whose name starts so."""
        self.see("")
        fits = f"(e => '#' + e.id == {json.dumps(wanted)} || {NAME}(e).startsWith({json.dumps(wanted)}))"
        follows = "e => document.activeElement.compareDocumentPosition(e) & Node.DOCUMENT_POSITION_FOLLOWING"
        key = "Tab" if self.run(f"{CONTROLS}.filter({fits}).some({follows})") else "Shift+Tab"
        for _ in range(300):
            if self.run(f"{CONTROLS}.filter({fits}).includes(document.activeElement)"):
                return
            self.key(key)
        pytest.fail(f"The keyboard does not reach {wanted}: {self.text()}")

    def press(self, wanted, then="", key="Enter"):
        self.reach(wanted)
        self.key(key)
        self.see(then)

    def fill(self, wanted, text, then=""):
        self.reach(wanted)
        self.type(text)
        self.see(then)

    def choose(self, first, wanted):
        """Go through a group of radio buttons by the arrow key."""
        self.press(first, key="Space")
        for _ in range(9):
            if self.run(f"{NAME}(document.activeElement)").startswith(wanted):
                return self.see("")
            self.key("ArrowDown")
        pytest.fail(f"There is no {wanted}.")

    def open(self, address, path, then):
        self.visit(address)
        self.reach("#file-table")
        self.pick(path)
        self.see(then)

    def download(self, name, path=None):
        self.reach(name)
        return self.fetch(path or name)


class Chromium(Keyboard):
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.key, self.type, self.visit = page.keyboard.press, page.keyboard.type, page.goto

    def run(self, script):
        from playwright.sync_api import Error

        try:
            return self.page.evaluate(script)
        except Error as error:
            if "navigation" not in error.message:
                raise

    def pick(self, path):
        self.page.set_input_files(":focus", path)

    def fetch(self, name):
        with self.page.expect_download() as arriving:
            self.key("Enter")
        arriving.value.save_as(self.folder / name)
        return self.folder / name


class Firefox(Keyboard):
    """Playwright needs its own build. Any Firefox takes WebDriver's commands on its Marionette port."""

    def __init__(self, stream, folder):
        self.stream, self.folder = stream, folder
        self.receive()
        self.send("NewSession", timeouts={"script": PATIENCE * 1000})

    def receive(self):
        """A message is its length, a colon and JSON."""
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        if error:  # A page may be left under a script or a key. What must come of those is waited for.
            assert command not in ("NewSession", "Navigate"), error
            print(error)
        return (result or {}).get("value")

    def visit(self, address):
        self.send("Navigate", url=address)

    def run(self, script):
        return self.send("ExecuteScript", script=f"return {script}", args=[])

    def type(self, text):
        for letter in text:
            self.key(letter)

    def key(self, name):
        keys = [KEYS.get(one, one) for one in name.split("+")]
        strokes = [{"type": way, "value": key} for way in ("keyDown", "keyUp") for key in keys]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def pick(self, path):
        (element,) = self.send("GetActiveElement").values()
        self.send("ElementSendKeys", id=element, text=str(path))

    def fetch(self, name):
        (path := self.folder / name).unlink(missing_ok=True)
        self.key("Enter")
        self.until(lambda: path.exists() and path.stat().st_size and not any(self.folder.glob("*.part")))
        return path


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        give_up = pytest.fail if "FAIRTWIN_REQUIRE_BROWSER" in os.environ else pytest.skip
        give_up("needs firefox on the PATH")
    profile, folder = map(tmp_path_factory.mktemp, ("profile", "downloads"))
    settings = {
        "marionette.port": 0,  # It takes a free one, and names it in a file.
        "network.dns.disabled": True,  # With the next, it reaches none of its maker's services.
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 2 * PATIENCE) as connection:
                yield Firefox(connection.makefile("rwb"), folder)
        finally:
            process.terminate()


@pytest.fixture(params=["firefox"])
def user(request, tmp_path):
    if request.param == "firefox":
        yield request.getfixturevalue("firefox")
        return
    with request.getfixturevalue("browser").new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield Chromium(context.new_page(), tmp_path / "downloads")


def untidy(table, path):
    """Save a table under a title, behind a sheet of notes, with an empty row in it."""
    table = pd.concat([table[:20], table[:0].reindex([-1]), table[20:]])
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Exported by HR"]}).to_excel(book, sheet_name="Read me", index=False)
        table.to_excel(book, sheet_name="Export", index=False, startrow=2)
        book.sheets["Export"]["A1"] = "Confidential"
    return path


def test_a_uk_filing(user, server, tmp_path, same_figures):
    staff, random = make_pay(250).table, np.random.default_rng(0)
    hours = random.choice([162.5, 162.5, 100], 250)
    export = pd.DataFrame({"Employee ID": staff.id, "Gender": staff.sex, "Hours": hours})
    export["Basic pay"] = (staff.salary / 12 * hours / 162.5).round(2)
    export["Overtime"], export["Car allowance"] = random.choice([0, 120, 300], (2, 250))
    export["Bonus"] = (staff.salary * random.choice([np.nan, 0.05, 0.1], 250)).round()
    export["Paid in April"] = export["Bonus"].where(staff.id % 5 == 0)
    export["On leave"] = np.where(staff.id % 40 == 0, "Y", "")
    export["Net pay"], usual = (0.7 * export["Basic pay"]).round(), export["Car allowance"].copy()
    export["Car allowance"] = usual.astype(object).mask(usual == 0, "n/a")
    totals = pd.DataFrame({"Employee ID": ["Total"], "Basic pay": [export["Basic pay"].sum()]})
    user.open(server.address, untidy(pd.concat([export, totals]), tmp_path / "april.xlsx"), "251 rows")
    user.press("How the file is read", key="Tab")
    user.fill("#codes", "n/a")
    user.press("Continue", "What do you want to do?")
    user.press("Study pay", "Who is compared?")
    user.choose("#law-", "The UK")
    user.choose("#period-", "Month")
    user.fill("#period_bonus%3APaid%20in%20April", "12", "Read as 12")
    user.press("#next", "Your pay study")
    user.press("Download", "Options file")
    assert "Assessment" not in user.text()
    figures = same_figures(
        "pay april.xlsx --law uk --period month --protected Gender --baseline Male --pay 'Basic pay' "
        "--hours Hours --allowances 'Car allowance' --overtime Overtime --bonus Bonus --leave 'On leave' "
        "--period-bonus 'Paid in April=12' --id-column 'Employee ID' --missing-codes n/a",
        user.download("figures.json"),
    )
    hourly = (export["Basic pay"] + usual + export["Paid in April"].fillna(0) * 30.44 / 365.25) / hours
    means = hourly[export["On leave"] == ""].groupby(staff.sex).mean()
    assert figures["groups"]["Female"]["mean_gap"] == pytest.approx(
        100 * (1 - means.Female / means.Male), abs=0.05
    )


@pytest.mark.parametrize("user", ["chromium", "firefox"], indirect=True)
def test_an_article_10_assessment_that_is_saved_and_opened_again(user, server, tmp_path, same_figures):
    user.open(server.address, untidy(make_payroll(400), tmp_path / "export.xlsx"), "Was your table read")
    user.press("Continue", "What do you want to do?")
    user.press("Study pay", "Who is compared?")
    user.choose("#law-", "The EU")
    user.fill("#full_time_hours", "1 950")
    user.fill("#rates%3AEUR", "1")
    user.fill("#rates%3APLN", "0,23", "Read as 0.23")
    user.press("department", key="Space")
    user.press("#next", "Your pay study")
    user.press("Assessment", "Under Article 10")
    user.fill("The objective", "Night shifts")
    category = user.run("document.activeElement.name").partition(":")[2]
    user.press("Raises", "get a raise")
    user.fill("#target", "5")
    user.fill("Raise of", "1234,50", "Read as 1\u202f234.5")
    person, cost = user.run("document.activeElement.name").partition(":")[2], user.text("#cost")
    user.press("#save", "1 raise that you set by hand")
    saved = user.download("Save with the table", "export with table.fairtwin-study")
    user.see("No change would be lost")
    user.press("Close", "From a spreadsheet")

    user.open(server.address, saved, "Your pay study")
    user.press("Download", "Options file")
    figures = same_figures(
        "pay export.xlsx --law eu --protected sex --baseline Male --pay salary --allowances car "
        "--overtime overtime --bonus bonus --hours hours --fte fte --full-time-hours 1950 --months months "
        "--leave on_leave --entity company --currency currency --rates EUR=1 --rates PLN=0.23 "
        "--category grade --factors department --factors tenure --id-column id --target 5 "
        f"--set-raises '{person}=1234.5' --justifications '{category}=Night shifts' "
        "--assessment theirs.docx --letters letters",
        user.download("figures.json"),
    )
    assert f"{figures['raises']['cost']:,.0f}" == cost
    ours, theirs = (
        zipfile.ZipFile(one).read("word/document.xml")
        for one in (user.download("assessment.docx"), "theirs.docx")
    )
    assert (ours == theirs, b"Recorded justification: Night shifts" in ours) == (True, True)
    with zipfile.ZipFile(user.download("letters.zip")) as letters:
        assert {name: letters.read(name) for name in letters.namelist()} == {
            path.name: path.read_bytes() for path in (tmp_path / "letters").iterdir()
        }


def test_a_hiring_tools_audit(user, server, tmp_path, same_figures):
    people = make_hiring(400).table[["sex", "field", "test_score", "hired"]]
    people.insert(0, "id", range(1, 401))
    people["knocked_out"] = (people["test_score"] < people["test_score"].median()).astype(int)
    totals = pd.DataFrame({"id": ["Total"], "hired": [people["hired"].sum()]})
    untidy(people, tmp_path / "clean.xlsx")
    user.open(server.address, untidy(pd.concat([people, totals]), tmp_path / "people.xlsx"), "401 rows")
    user.press("Leave that row out", "400 rows")
    user.press("Continue", "What do you want to do?")
    user.press("Audit an outcome", "Who is compared?")
    user.fill("#scores", "k", "0 is good")
    user.press("#next", "Choose one.")
    user.choose("1 is good", "0 is good")
    user.press("#next", "What comes before what?")
    user.press("Move test_score later")
    user.key("Enter")  # The focus has followed the column, which now shares the outcome's step.
    user.press("Move test_score earlier")
    user.press("field is an accepted reason", "you accept it", key="Space")
    user.press("#next", "Your audit")
    user.press("Download", "Options file")
    figures = same_figures(
        "audit clean.xlsx --protected sex --baseline Male --outcome hired --favourable 1 "
        "--scores knocked_out --favourable-scores low --resolving field --id-column id "
        "--tiers sex --tiers field --tiers test_score --tiers hired",
        user.download("figures.json"),
    )
    rates = 1 - people.groupby("sex")["knocked_out"].mean()
    assert figures["headline"]["impact_ratio"] == pytest.approx(rates.min() / rates.max())
