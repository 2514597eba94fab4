"""Run every benchmark, or those named: `python -m benchmarks sizing learner`."""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.bench_{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"failed to run: {', '.join(failed)}" if failed else 0)
