"""`fairtwin adapt`."""

from fairtwin._cli.arguments import Options
from fairtwin._cli.twins import make_twins


def run(options: Options) -> None:
    make_twins(options, fitting=True)
