"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

HERE = Path()

SiteArgument = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
SiteOption = Annotated[Path, typer.Option("--site", metavar="SITE", help="The site's folder.")]
StreamOption = Annotated[str | None, typer.Option("--stream", metavar="NAME", help="Only this stream.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print a JSON list of rows, and nothing else.")]
