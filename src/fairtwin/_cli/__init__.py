"""The command line. Nothing heavy is imported until a command runs."""

import atexit
import errno
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import NoReturn

from fairtwin._cli import console
from fairtwin._cli.arguments import parse
from fairtwin._errors import FairtwinError

BAD_INPUT = 2
FAULT = 3  # Python's own status for an uncaught error is 1, which here means a passed threshold.


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    if argv is None:  # The process is ours. Most of its objects are libraries', and never become garbage.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    # threadpoolctl cannot hold Apple's Accelerate to one thread, whose sums are repeatable.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    endings = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name))
    # nohup asks that SIGHUP be ignored.
    previous = {
        one: signal.signal(one, _terminate) for one in endings if signal.getsignal(one) != signal.SIG_IGN
    }
    try:
        with console.messages():
            options = parse(sys.argv[1:] if argv is None else argv)
            module = "adapt" if options.command in ("plan", "apply") else options.command
            status = import_module(f"fairtwin._cli.commands.{module}").run(options)
            sys.stdout.flush()
            return status or 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        console.tell("Interrupted.")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        console.abandon_stdout()
        return 141  # As if ended by SIGPIPE.
    except FairtwinError as error:
        console.tell(f"Error: {console.in_flags(error)}")
        return BAD_INPUT
    except OSError as error:
        console.tell(f"Error: {_system_message(error)}")
        return BAD_INPUT
    except MemoryError:
        console.tell("Error: There is not enough memory for this table. Use fewer rows or columns.")
        return BAD_INPUT
    except Exception:
        traceback.print_exc()
        console.tell("This is a fault in fairtwin, not in your input. Please report it with the lines above.")
        return FAULT
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _system_message(error: OSError) -> str:
    cause = os.strerror(error.errno) if error.errno else str(error)
    if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
        what = f"Writing {error.filename}" if error.filename else "Writing"
        return f"{what} failed: {cause}. Make room in its folder and the temporary one, and try again."
    return f"{cause}: {error.filename}" if error.filename else cause


def _terminate(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind instead of dying at once, so that unfinished files are removed."""
    raise SystemExit(128 + number)
