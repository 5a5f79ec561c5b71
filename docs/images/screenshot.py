"""Take the picture of the app, with chromium on the PATH: python docs/images/screenshot.py"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

command = [sys.executable, "-m", "fairtwin", "app", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app, sync_playwright() as playwright:
    try:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1060, "height": 795}, device_scale_factor=1.5)
        page.set_default_timeout(300_000)
        page.goto(re.search(r"http\S+", app.stdout.readline())[0])
        for name in ("A payroll", "Continue", "Study pay"):
            page.get_by_role("button", name=name).click()
        page.get_by_label("department").check()
        page.get_by_role("button", name="Study pay").click()
        page.get_by_role("link", name="Raises").click()
        with page.expect_response("**/result/raises"):
            page.click("#slider")
        page.locator("body:not(.waiting)").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=Path(__file__).with_name("app.png"))
    finally:
        app.terminate()
