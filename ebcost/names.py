"""How streams are named. Imports nothing heavy, since commands that only read the ledger need it too."""

import unicodedata
from collections.abc import Iterable

from ebcost.errors import SettingsError, nearest

_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\u00ad\u200b\u200e\u200f\u2060\ufeff")


def visible(name: str) -> str:
    """A name without the differences that no reader can see, as pasting from a web page or another system leaves."""
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE)).strip()


def stream_key(name: str) -> str:
    """What two spellings of one stream's name share."""
    return " ".join((name if name.isascii() else visible(name)).split()).casefold()


def known_stream(name: str, streams: Iterable[str]) -> str:
    """The site's own spelling of a stream that the user asked for."""
    names = {stream_key(stream): stream for stream in streams}
    if stream_key(name) not in names:
        remedy = f"The nearest is {names[nearest(name, names)]!r}." if names else "Ingest some results first."
        raise SettingsError(f"--stream: this site has no stream {name!r}. {remedy}")
    return names[stream_key(name)]
