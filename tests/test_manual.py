"""The manual's examples run, page by page in an empty folder, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def script_of(page):
    """One Python program that writes the page's files and runs its blocks, in order."""
    steps = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            steps.append(f"_pathlib.Path({title!r}).parent.mkdir(parents=True, exist_ok=True)")
            steps.append(f"_pathlib.Path({title!r}).write_text({body!r})")
        elif language == "sh":
            steps.append(f"_subprocess.run(['bash', '-ec', {body!r}], check=True)")
        elif language == "python":
            steps.append(body)
    return "\n".join(steps) if len(steps) > 1 else None


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment |= {"PREFECT_HOME": str(tmp_path / ".prefect"), "DO_NOT_TRACK": "1"}
    run = subprocess.run(
        [sys.executable, "-c", script_of(page)], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
