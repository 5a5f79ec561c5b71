"""`fairtwin app`."""

import sys
import threading
import webbrowser
from importlib.util import find_spec

from fairtwin._cli import console
from fairtwin._cli.arguments import Options
from fairtwin._errors import FairtwinError

_EXTRA = ("flask", "waitress", "tomli_w")


def run(options: Options) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise FairtwinError(
            'The app needs the extra "app". In the clone of fairtwin, run: pip install ".[app]"'
        )
    from fairtwin._app.server import serve

    def announce(address: str, once: str) -> None:
        console.show(
            f"fairtwin is running at {address}\nOnly this machine can open it. Press Ctrl+C to stop."
        )
        sys.stdout.flush()
        if options.browser is not False:  # A browser in the terminal would otherwise keep the server waiting.
            threading.Thread(target=webbrowser.open, args=[once], daemon=True).start()

    serve(options.port or 0, announce)
