"""Reads and runs the examples in the manual. docs/contributing.md has the convention that they follow.

As a script, it rewrites the output shown in the pages that are named, or in all of them.
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path

from harness import PROGRAM, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "traces" / "README.md"]
INDENT = "    "
LEFT_OUT = "..."
LINKED = ("build", "configs", "docs", "hw", "sim", "tests", "traces")
STATUS_OF_MESSAGE = {"hexlane: error": 2, "hexlane: fault": 1, "hexlane: mismatch": 1}
HOST_SECONDS = re.compile(r"\d+\.\d+ s\b")
BLOCK = re.compile(
    r"(?:^<!-- (?P<mark>[^\n]*) -->\n\n?)?"
    r"(?:^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```\n"
    r"|(?<=\n\n)(?P<indented>(?:^    .*\n|^\n(?=    ))+))",
    re.MULTILINE,
)


@dataclass
class Step:
    """A command with the lines shown under it, a Python snippet, or a file that the reader is to save."""

    kind: str
    text: str
    mark: str = ""
    shown: list[str] = field(default_factory=list)

    def as_written(self):
        return "".join(f"{INDENT}{line}".rstrip() + "\n" for line in [f"$ {self.text}", *self.shown])


def steps_of(page):
    steps = []
    for block in BLOCK.finditer(page.read_text()):
        mark, indented = block["mark"] or "", block["indented"] or ""
        if mark.startswith("file: "):
            steps.append(Step("file", block["fenced"], mark))
        elif block["language"] == "python" and not mark.startswith("not run: "):
            steps.append(Step("python", block["fenced"], mark))
        elif indented.startswith(f"{INDENT}$ "):
            for line in (line.removeprefix(INDENT) for line in indented.splitlines()):
                if line.startswith("$ "):
                    steps.append(Step("command", line.removeprefix("$ "), mark))
                else:
                    steps[-1].shown.append(line)
    return steps


def lay_out(folder):
    """Makes the folder look like a checkout, in which the examples can write what they like."""
    for name in LINKED:
        (folder / name).symlink_to(ROOT / name)


def carry_out(step, folder):
    """Gives the exit status, and the lines that a terminal would be left with."""
    if step.kind == "file":
        (folder / step.mark.removeprefix("file: ")).write_text(step.text)
        return 0, []
    environment = os.environ | {
        "PATH": os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(PROGRAM.parent / "python"),
    }
    if step.mark != "full":  # Verilated blocks are worth keeping, but a sweep has to start from nothing.
        environment["HEXLANE_CACHE"] = str(folder / "cache")
    done = subprocess.run(
        [sys.executable if step.kind == "python" else "bash", "-c", step.text],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    return done.returncode, [line.rstrip() for line in done.stdout.rstrip().splitlines()]


def status_shown(step):
    starts = (line.split(": ")[:2] for line in step.shown)
    return max((STATUS_OF_MESSAGE.get(": ".join(start), 0) for start in starts), default=0)


def agrees(shown, printed):
    def timeless(line):
        return HOST_SECONDS.sub("0 s", line) + "\n"

    pattern = "".join(r"(?:.*\n)*?" if line == LEFT_OUT else re.escape(timeless(line)) for line in shown)
    return re.fullmatch(pattern, "".join(map(timeless, printed))) is not None


def refreshed(shown, printed):
    """What is printed now, with about the same lines left out."""
    if LEFT_OUT not in shown:
        return printed
    lines, at = [], 0
    for is_left_out, group in groupby(shown, LEFT_OUT.__eq__):
        stretch = list(group)
        if not is_left_out and printed[at:]:
            at = printed.index(get_close_matches(stretch[0], printed[at:], n=1, cutoff=0)[0], at)
            stretch = printed[at : at + len(stretch)]
            at += len(stretch)
        lines += stretch
    return lines


def refresh(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        for step in steps_of(page):
            _, printed = carry_out(step, Path(folder))
            if step.kind == "command" and not agrees(step.shown, printed):
                before = step.as_written()
                step.shown = refreshed(step.shown, printed)
                text = text.replace(before, step.as_written(), 1)
    page.write_text(text)


if __name__ == "__main__":
    for one in map(Path, sys.argv[1:] or PAGES):
        refresh(one)
