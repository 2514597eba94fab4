"""Which of the files in an inbox are ready to be read."""

import re
import signal
import sys
import time
from pathlib import Path

SETTLE_SECONDS = 0.5
"""How long a file must have been left alone to count as finished."""

_NOT_DATA = re.compile(
    r"[.~].*|.*(~|\.(tmp|temp|part|partial|filepart|crdownload|download|lock|swp))|thumbs\.db|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)


def waiting_files(inbox: Path) -> list[Path]:
    """The finished files, in natural order of name. Waits up to SETTLE_SECONDS to see whether a fresh one grows."""
    before = _stamps(inbox)
    now = time.time()
    waits = [SETTLE_SECONDS - max(now - modified, 0) for _, modified in before.values()]
    time.sleep(max([0, *waits]))
    after = _stamps(inbox)
    settled = (path for path, stamp in before.items() if after.get(path) == stamp)
    return sorted((path for path in settled if not _open_for_writing(path)), key=_natural)


def _open_for_writing(path: Path) -> bool:
    """Catches a writer that has paused, where the system can tell: Linux, for a local file of the same user."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease sends SIGIO otherwise, which is fatal
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _stamps(inbox: Path) -> dict[Path, tuple[int, float]]:
    stamps = {}
    for path in inbox.glob("*"):
        if not _NOT_DATA.fullmatch(path.name) and path.is_file():
            try:
                status = path.stat()
            except FileNotFoundError:  # another run has just archived it
                continue
            stamps[path] = (status.st_size, status.st_mtime)
    return stamps


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(32), path.stem.casefold()), path.name
