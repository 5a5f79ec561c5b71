"""One module for each command, with a function `run(options)` that may return an exit status."""
