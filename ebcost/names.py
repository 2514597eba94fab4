"""How streams are named. Imports nothing heavy, since commands that only read the ledger need it too."""

import unicodedata


def stream_key(name: str) -> str:
    """What two spellings of one stream's name share."""
    return unicodedata.normalize("NFC", name).strip().casefold()
