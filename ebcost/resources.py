"""Where the shipped data lives."""

from pathlib import Path


def data_folder() -> Path:
    """The top-level data/ of a checkout; a wheel carries it inside the package."""
    package = Path(__file__).parent
    return package / "data" if (package / "data").is_dir() else package.parent / "data"
