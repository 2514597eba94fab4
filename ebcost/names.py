"""How streams are named. Imports nothing heavy, since commands that only read the ledger need it too."""

import unicodedata
from collections.abc import Iterable

from ebcost.errors import SettingsError, nearest


def stream_key(name: str) -> str:
    """What two spellings of one stream's name share."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def known_stream(name: str, streams: Iterable[str]) -> str:
    """The site's own spelling of a stream that the user asked for."""
    names = {stream_key(stream): stream for stream in streams}
    if stream_key(name) not in names:
        remedy = f"The nearest is {names[nearest(name, names)]!r}." if names else "Ingest some results first."
        raise SettingsError(f"--stream: this site has no stream {name!r}. {remedy}")
    return names[stream_key(name)]
