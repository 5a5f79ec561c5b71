"""Each option, declared once. Nothing here imports anything heavy, so that `fairtwin --help` is quick."""
