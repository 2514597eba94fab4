"""What every benchmark shares: timing, the baselines beside the checkout, and one way to print a result."""

import importlib.util
import subprocess
import sys
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
EBCOST = str(Path(sys.executable).with_name("ebcost"))


def baseline(name):
    """A module of ../shared/baselines; the benchmark is skipped where that folder is absent."""
    path = SHARED / "baselines" / f"{name}.py"
    if not path.exists():
        print(f"skipped: needs ../shared/baselines/{name}.py")
        raise SystemExit(0)
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def seconds(job, repeats=3):
    """The best wall time of `job()`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def command_seconds(*command, repeats=3, **options):
    """The best wall time of a whole process."""
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True, **options), repeats)


def show(name, value, unit="", *, at_most=None, at_least=None):
    """Print one figure, and whether it meets its target."""
    verdict = ""
    if at_most is not None or at_least is not None:
        met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        bounds = [
            f"{word} {bound:g}" for word, bound in (("at least", at_least), ("at most", at_most)) if bound is not None
        ]
        verdict = f"{'met' if met else 'MISSED'}: {', '.join(bounds)}"
    print(f"{name:<72}{value:>12.4g} {unit:<8}{verdict}".rstrip(), flush=True)
