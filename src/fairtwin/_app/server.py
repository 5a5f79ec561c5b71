"""Serve the pages to this machine alone."""

import secrets
import signal
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from waitress import create_server
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from fairtwin._app.desk import Desk
from fairtwin._app.limits import MAX_REQUEST_BYTES
from fairtwin._app.pages import create_app
from fairtwin._app.scratch import swept_folder
from fairtwin._cli import console
from fairtwin._errors import FairtwinError, Phrase, listing

LOOPBACK = "127.0.0.1"
_SECOND_PRESS = 10  # Seconds.
_WRONG_ADDRESS = "Open the whole address that “fairtwin app” printed when it last started."
_SPENT = (
    f"This address serves once, and has been used. {_WRONG_ADDRESS} If you did not use it yourself, somebody "
    "else on this computer did: stop the app, and start it with --no-browser."
)


def serve(port: int, announce: Callable[[str, str], None]) -> None:
    """Answer until interrupted. Port 0 is any free one.

    `announce` gets the address, and another that leads to it once. Only that one may go on a command line,
    which a computer's other users can read. Jupyter's private file would not reach a browser in a sandbox.
    """
    key, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    with ExitStack() as stack:
        listener = stack.enter_context(_bound(port))
        desk = stack.enter_context(closing(Desk(stack.enter_context(swept_folder()))))
        server = create_server(
            guarded(create_app(desk), key, ticket),
            sockets=[listener],
            threads=16,
            max_request_body_size=2 * MAX_REQUEST_BYTES,  # Below this, the app refuses in its own words.
        )
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _asking_first(desk)))
        announce(*(f"http://{LOOPBACK}:{server.effective_port}/{secret}/" for secret in (key, ticket)))
        server.run()


def _bound(port: int) -> socket.socket:
    """Waitress sets SO_REUSEADDR, with which Windows lets another program share the port.

    Windows refuses that option after SO_EXCLUSIVEADDRUSE, and Waitress lets the refusal pass.
    """
    listener = socket.socket()
    try:
        listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
        listener.bind((LOOPBACK, port))
    except OSError as error:
        listener.close()
        raise FairtwinError(
            f"Cannot listen on port {port}: {error.strerror}.",
            Phrase("Give another {port}, or none for any free one."),
        ) from None
    return listener


def _asking_first(desk: Desk) -> Callable[..., None]:
    asked = -float("inf")

    def interrupted(*_: object) -> None:
        nonlocal asked
        unsaved = [study.table.name for study in list(desk.studies.values()) if study.unsaved]
        if not unsaved or time.monotonic() < asked + _SECOND_PRESS:
            raise KeyboardInterrupt
        asked = time.monotonic()
        console.tell(
            f"Your work on {listing(unsaved)} is not saved. Save it in the browser, or press Ctrl+C again to "
            "stop without it."
        )

    return interrupted


def guarded(app: WSGIApplication, key: str, ticket: str) -> WSGIApplication:
    """Refuse other hosts, other origins, and paths that do not start with the key.

    The key is not kept in a cookie, because a browser would send that to every port of this machine.
    """
    once = iter([redirect(f"/{key}/", 303)])

    def guard(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        host, port = environ.get("HTTP_HOST"), environ["SERVER_PORT"]
        ending, given = "" if port == "80" else f":{port}", (shift_path_info(environ) or "").encode()
        answer: WSGIApplication = Response(_WRONG_ADDRESS, 403)
        if host in (LOOPBACK + ending, "localhost" + ending) and (
            environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
        ):
            if secrets.compare_digest(given, key.encode()):
                answer = app
            elif secrets.compare_digest(given, ticket.encode()):
                answer = next(once, Response(_SPENT, 403))
        return answer(environ, start)

    return guard
