"""Do a job in the app with the requests that a browser sends, on a server of our own."""

import io
import re
import sys
import time
from subprocess import PIPE, Popen
from urllib.request import ProxyHandler, Request, build_opener

import tomli_w
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

_WAITING, _TOO_LARGE = "data-busy", "The command line takes larger tables"
_PAUSE = 0.5  # Seconds between two looks at a page.


def browse(job, table, options):
    """Open a table and an options file, and fetch the result. Return False if the table is refused."""
    fetch = build_opener(ProxyHandler({})).open

    def upload(address, field, name, content):
        boundary, body = encode_multipart({field: FileStorage(io.BytesIO(content), name)})
        return fetch(Request(address, body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}))

    def awaited(address):
        while _WAITING in (page := (reply := fetch(address)).read().decode()):
            address = reply.url
            time.sleep(_PAUSE)
        return page

    with Popen([sys.executable, "-m", "fairtwin", "app", "--no-browser"], stdout=PIPE, text=True) as server:
        try:
            home = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
            study = upload(home, "table", table.name, table.read_bytes()).url.removesuffix("table")
            upload(study + "files", "options", "fairtwin.toml", tomli_w.dumps({job: options}).encode())
            if _TOO_LARGE in awaited(study + "resume"):
                return False
            return bool(fetch(study + ("download/twins.csv" if job == "adapt" else "report")).read())
        finally:
            server.terminate()
