"""Installed outside the checkout, the demo runs, and downloads its weights with no bar in its log."""

import os
import subprocess
import sys

import pytest

from infra.local import BIN
from tests.helpers import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_elsewhere(source, tmp_path):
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
    demo = subprocess.run([tmp_path / "env/bin/wordsight", "demo"], cwd=tmp_path, env=no_cache, capture_output=True)
    assert demo.returncode == 0 and b"\r" not in demo.stderr, demo.stderr.decode()
    output = demo.stdout.decode()
    assert "generated" in output and output.rstrip().endswith("Best fit: wordsight-demo/scene/small_red_ball_crop.png")
