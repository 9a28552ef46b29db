"""Each way of installing, in a clean folder away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, report

pytestmark = pytest.mark.full

SYSTEM_LIBRARIES = (
    "linux-vdso",
    "ld-linux",
    "libc.",
    "libm.",
    "libstdc++",
    "libgcc_s",
    "libz.",
    "libpthread",
    "libdl",
)
USE_PACKAGE = """
import hexlane
print(hexlane.run("builtin:vocoder", timing_only=True).report["cycles"])
print(hexlane.sweep({"models": ["builtin:gemm:8x8x8"]}, cache="cache").rows[0]["status"])
"""


def call(folder, *command, **variables):
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "HEXLANE"))
    }
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def cycles():
    return report("builtin:vocoder", "--timing-only")["cycles"]


def try_command(folder, program, cycles):
    figures = json.loads(call(folder, program, "run", "builtin:vocoder", "--json", "--out", "out"))
    assert figures["cycles"] == cycles
    assert (folder / "out" / figures["outputs"][0]["file"]).stat().st_size > 500_000
    assert "class Timeline" in (folder / "out" / "report.html").read_text()
    call(folder, program, "rtl", "sources", "--config=tiny", "--out", "rtl")
    assert str(ROOT) not in "".join(path.read_text() for path in (folder / "rtl").rglob("*.f"))


def install_with_pip(folder, source, cycles):
    """Gives the folder of the package."""
    call(folder, sys.executable, "-m", "venv", "--without-pip", "env")
    python = folder / "env" / "bin" / "python"
    call(folder, sys.executable, "-m", "pip", "--python", python, "install", source, CXX="c++")
    try_command(folder, folder / "env" / "bin" / "hexlane", cycles)
    assert call(folder, python, "-c", USE_PACKAGE).split() == [str(cycles), "ok"]
    return next((folder / "env").glob("lib/*/site-packages/hexlane"))


@pytest.fixture
def checkout(tmp_path):
    """A repository of the sources as they are now, committed or not."""
    folder = tmp_path / "checkout"
    for name in call(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-mSources"],
    ):
        call(folder, "git", *command)
    return folder


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_cmake_installs_a_command_that_find_package_finds(tmp_path, cycles, version):
    call(tmp_path, "cmake", "--install", ROOT / "build", "--prefix", "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(user C)\nfind_package(hexlane {version} REQUIRED)\n"
        "add_custom_target(timing ALL hexlane::hexlane run builtin:vocoder --timing-only)\n"
    )
    call(tmp_path, "cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"{cycles:,} cycles" in call(tmp_path, "ninja", "-C", "build")
    try_command(tmp_path, prefix / "bin" / "hexlane", cycles)


def test_a_wheel_carries_its_libraries(tmp_path, cycles):
    call(ROOT, "./dev", "wheel", tmp_path / "dist")
    [wheel] = (tmp_path / "dist").glob("hexlane-*manylinux*.whl")
    package = install_with_pip(tmp_path, wheel, cycles)
    assert (package / "py.typed").exists()
    for binary in (package / "bin" / "hexlane", *package.rglob("*.so")):
        lines = [
            line for line in call(tmp_path, "ldd", binary).splitlines() if str(package.parent) not in line
        ]
        assert [line for line in lines if not any(name in line for name in SYSTEM_LIBRARIES)] == []


def test_pip_installs_from_a_repository(tmp_path, checkout, cycles):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    install_with_pip(folder, f"git+{checkout.as_uri()}", cycles)
