"""Installing: on which versions of Python, and outside the checkout."""

import os
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet

from infra.local import BIN
from tests.helpers import ROOT


@pytest.mark.parametrize("minor", [9, 10, 11, 12, 13, 14, 15])
def test_make_refuses_the_pythons_that_the_package_does_before_it_installs_anything(minor, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = (3, {minor}, 0)")
    (tmp_path / "venv.py").write_text("raise SystemExit('began to install')")  # found before the standard module
    make = subprocess.run(
        ["make", "demo", f"PYTHON={sys.executable}"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    allowed = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    assert ("began to install" in make.stderr) == (f"3.{minor}" in allowed) == (11 <= minor <= 13)
    assert (f"is 3.{minor}. Name another" in make.stderr) == (f"3.{minor}" not in allowed)


@pytest.mark.parametrize(
    ("source", "preset"), [("wheel", "fast"), pytest.param("git", "default", marks=pytest.mark.slow)]
)
def test_the_demo_runs_from_an_install_elsewhere(source, preset, tmp_path):
    """It also downloads its weights with no bar in its log."""
    links = ["--find-links", os.environ["PIP_FIND_LINKS"]] if "PIP_FIND_LINKS" in os.environ else []
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
        subprocess.run([BIN / "uv", "build", "--quiet", "--out-dir", tmp_path, tmp_path / "clone"], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    install = ["pip", "install", "--quiet", "--python", tmp_path / "env/bin/python", "-c", ROOT / "constraints.txt"]
    subprocess.run([BIN / "uv", *install, *links, package], check=True)
    no_cache = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")}
    demo = subprocess.run(
        [tmp_path / "env/bin/wordsight", "demo", "--preset", preset], cwd=tmp_path, env=no_cache, capture_output=True
    )
    assert demo.returncode == 0 and b"\r" not in demo.stderr, demo.stderr.decode()
    output = demo.stdout.decode()
    assert "generated" in output and "found (object 0)" in output
