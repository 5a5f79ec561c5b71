"""The compiled engine behind the `auto` and `forest` learners. docs/architecture.md explains its stages."""
