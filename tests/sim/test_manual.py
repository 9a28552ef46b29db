"""The manual's commands give the output that it shows, its flags exist, and its links lead somewhere."""

import functools
import re

import pytest

from harness import ROOT, hexlane
from manual import BLOCK, PAGES, Step, agrees, carry_out, lay_out, refreshed, status_shown, steps_of

ALL_PAGES = [*PAGES, *sorted(ROOT.glob("*/examples/*/README.md"))]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
FLAGS_OF_OTHER_PROGRAMS = {"--full", "--top-module", "--waits"}


def name_of(page):
    return str(page.relative_to(ROOT))


def runs_of_pages():
    for page in PAGES:
        steps = steps_of(page)
        quick = [step for step in steps if step.mark != "full"]
        if quick:
            yield pytest.param(quick, id=name_of(page))
        if quick != steps:
            yield pytest.param(steps, id=f"{name_of(page)}, whole", marks=pytest.mark.full)


@pytest.mark.parametrize("steps", list(runs_of_pages()))
def test_the_examples_give_what_is_shown(tmp_path, steps):
    lay_out(tmp_path)
    for step in steps:
        status, printed = carry_out(step, tmp_path)
        what = "\n".join([step.text, *printed])
        assert status == status_shown(step), what
        assert step.kind != "command" or agrees(step.shown, printed), (
            f"{what}\nIf that is right, tests/support/manual.py rewrites the page."
        )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_prompt_goes_unread(page):
    prompts = re.findall(r"^\s*\$ (.*)", page.read_text(), re.MULTILINE)
    assert prompts == [step.text for step in steps_of(page) if step.kind == "command"]


def test_only_host_times_and_lines_left_out_may_differ():
    shown = ["a", "...", "12 cycles in 0.01 s"]
    assert agrees(shown, ["a", "b", "c", "12 cycles in 3.50 s"])
    assert not agrees(shown, ["a", "13 cycles in 0.01 s"])
    assert not agrees(shown, ["a", "12 cycles in 0.01 s", "more"])
    assert not agrees([], ["a warning"])
    assert refreshed(shown, ["a", "b", "13 cycles in 0.01 s"]) == ["a", "...", "13 cycles in 0.01 s"]
    assert status_shown(Step("command", "", shown=["hexlane: fault: deadlock"])) == 1


@functools.cache
def help_of(*command):
    return hexlane(*command, "--help").stdout


def commands_under(*command):
    """This command and all below it, each as its words."""
    names = re.findall(r"^  (\w+)", help_of(*command).partition("Subcommands:")[2], re.MULTILINE)
    return [command, *(found for name in names for found in commands_under(*command, name))]


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def code_in(page):
    """Each command, each line of a block that is not run, and each span in backquotes."""
    blocks = [block["indented"] or block["fenced"] for block in BLOCK.finditer(page.read_text())]
    not_run = "".join(block for block in blocks if not block.startswith("    $ "))
    lines = not_run.replace("\\\n", "").splitlines()
    commands = [step.text for step in steps_of(page) if step.kind == "command"]
    return [piece.strip() for piece in commands + lines + re.findall(r"`([^`]+)`", prose_of(page))]


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_the_commands_and_flags_exist(page):
    commands = commands_under()
    any_flag = {flag for command in commands for flag in FLAG.findall(help_of(*command))}
    tasks = re.findall(r"^  (\w+)  ", (ROOT / "dev").read_text().partition("usage: ")[2], re.MULTILINE)
    for code in code_in(page):
        if called := re.match(r"(?:build/)?hexlane ([a-z]+) ?([a-z]*)", code):
            command = called.groups() if called.groups() in commands else (called[1],)
            assert command in commands, code
            assert set(FLAG.findall(code)) <= set(FLAG.findall(help_of(*command))), code
        elif code.startswith("--"):
            assert set(FLAG.findall(code)) <= any_flag | FLAGS_OF_OTHER_PROGRAMS, code
        elif task := re.match(r"\./dev ([a-z]+)", code):
            assert task[1] in tasks, code


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each link within the project."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        if "://" not in link:
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_of(target), f"{name_of(target)}#{anchor}"


def test_the_contents_list_every_page():
    contents = ROOT / "docs" / "README.md"
    assert set(ROOT.glob("docs/*.md")) - {target for target, _ in links_of(contents)} <= {contents}
