"""Sizes past which input is refused, and sizes at which the method changes."""

MAX_GRAPH_CHARACTERS = 5_000_000
MAX_GRAPH_NESTING = 50
MAX_VARIABLES = 1_000
MAX_EDGES = 200_000
MAX_COLUMNS = 20_000
MAX_GROUPS = 200
MAX_DRAWS = 1_024
MAX_LEVELS = 20_000
MAX_ADAPTED_LEVELS = 2_000  # Each row holds a chance for each level of a nominal variable that moves.
MAX_MAGNITUDE = 1e100
MAX_FORMULA_CHARACTERS = 1_000
MAX_MODEL_BYTES = 1_000_000_000  # Unpacked.
MAX_MODEL_INDEX_BYTES = 50_000_000

SMALL_GROUP = 100  # A group with fewer rows gets a warning.
TINY_GROUP = 30  # A report's opening rests on a group of fewer people only if there is no other.
AMPLE_GROUP = 25_000  # So many rows give a share or a rank a standard error of 0.3 points at most.
FIT_ROWS = 250_000  # A larger table is fitted on a sample of this size.
FIT_CELLS = 50_000_000  # Rows times levels: a nominal variable with many levels is fitted on fewer rows.
STREAM_ROWS = 2_000_000  # The different rows of a stream whose repeats are counted from batch to batch.
