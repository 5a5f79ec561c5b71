"""The commands. Each module has a function `run(options)` that may return an exit status."""
