"""Sizes past which the app sends its user to the command line, which streams."""

MAX_BYTES = 200_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 300
MAX_OPTIONS_BYTES = 1_000_000
MAX_REQUEST_BYTES = MAX_BYTES + 2 * MAX_OPTIONS_BYTES  # A saved study has its tables and its choices.
MAX_STUDIES = 12  # Each may keep a process, with a table in its memory.
MAX_LISTED = 2_000  # Levels that can be put in order, and people in the list of raises.

ELSEWHERE = "The command line takes larger tables: see “fairtwin --help”."
TOO_LARGE = f"The app opens files of up to {MAX_BYTES // 1_000_000} MB. {ELSEWHERE}"
