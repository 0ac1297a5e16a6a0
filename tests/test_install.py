"""Installing: on which versions of Python, and outside the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet

from infra.local import BIN
from tests.helpers import ROOT, program


@pytest.mark.parametrize("minor", [11, 13, 14, 15])
def test_make_refuses_the_pythons_that_the_package_does_before_it_installs_anything(minor, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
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
    assert ("began to install" in make.stderr) == (f"3.{minor}" in allowed) == (minor == 14)
    assert ("needs Python 3.14" in make.stderr) == (f"3.{minor}" not in allowed)


def installed(source, subdirectory, folder):
    """The programs of a new environment that holds one of the distributions, from a wheel or from a git URL."""
    links = ["--find-links", os.environ["PIP_FIND_LINKS"]] if "PIP_FIND_LINKS" in os.environ else []
    package = f"git+file://{ROOT}" + (f"#subdirectory={subdirectory}" if subdirectory else "")
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
        subprocess.run(
            [BIN / "uv", "build", "--quiet", "--out-dir", folder, folder / "clone" / subdirectory], check=True
        )
        [package] = folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    install = ["pip", "install", "--quiet", "--python", folder / "env/bin/python", "-c", ROOT / "constraints.txt"]
    subprocess.run([BIN / "uv", *install, *links, package], check=True)
    return folder / "env/bin"


def test_the_robots_distribution_asks_for_nothing_that_the_full_one_does_not():
    full, robot = (tomllib.loads((ROOT / path / "pyproject.toml").read_text()) for path in ("", "robot"))
    assert set(robot["project"]["dependencies"]) < set(full["project"]["dependencies"])
    assert robot["project"]["requires-python"] == full["project"]["requires-python"]
    assert robot["tool"]["setuptools"] == full["tool"]["setuptools"]


ROBOT = """
import json, sys, wordsight
model, table = wordsight.load("wordsight-demo/store"), "wordsight-demo/table"
scene = model.scan(f"{table}/table_colour.png", f"{table}/table_depth.png", camera=f"{table}/camera.json")
scene.draw(answer := scene.find("the red ball to the left of the blue box"))
taught = model.teach("my cone", scene[1], user=sys.argv[1])
mine = taught.scan(f"{table}/table_colour.png", objects=f"{table}/table_objects.png").find("my cone")
ranking, found = scene.resolve("a ball")["probability"], model.search("red cone")["frame_id"]
print(json.dumps([answer.indices, mine.indices, ranking.to_list(), found.to_list()]))
"""


@pytest.mark.parametrize(
    ("source", "demo"), [("wheel", "after_demo"), pytest.param("git", "after_default_demo", marks=pytest.mark.slow)]
)
def test_a_robots_install_gives_the_same_answers_and_contacts_nothing(source, demo, tmp_path, request):
    programs = installed(source, "robot", tmp_path)
    sizes = {path: path.stat().st_size for path in (tmp_path / "env").rglob("*") if not path.is_symlink()}
    assert sum(sizes.values()) < 900e6
    assert not {"torch", "transformers", "ray", "apache_beam"} & {
        path.name for path in programs.parent.glob("lib/*/*/*")
    }
    folder = shutil.copytree(request.getfixturevalue(demo), tmp_path / "demo")
    shutil.unpack_archive(ROOT / "tests/store/released/format-1.zip", folder / "old")

    def run(*command):
        outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=folder, env=outside, capture_output=True, text=True)

    traced = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "calls",
    ]
    light, full = run(*traced, programs / "python", "-c", ROBOT, "ana"), run(sys.executable, "-c", ROBOT, "bo")
    assert light.stdout.startswith("[[0], [1], ") and light.stdout == full.stdout, light.stderr
    assert "AF_INET" not in (tmp_path / "calls").read_text()
    scenes = ["evaluate", "--store", "wordsight-demo/store", "--scenes", "wordsight-demo/table"]
    assert "Objects: found 5 of 5" in (scored := run(programs / "wordsight", *scenes)).stdout, scored.stderr
    old = run(programs / "wordsight", "describe", "--store", "old/store", "wordsight-demo/scene/small_red_box_crop.png")
    assert "needs the full install" in old.stderr
    assert "install wordsight in its place" in run(programs / "wordsight", "demo", "--folder", "other").stderr


@pytest.mark.slow
@pytest.mark.parametrize(("source", "preset"), [("wheel", "fast"), ("git", "default")])
def test_the_demo_runs_from_an_install_elsewhere(source, preset, tmp_path):
    """It also downloads its weights with no bar in its log."""
    installed(source, "", tmp_path)
    no_cache = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ASSETS_CACHE": str(tmp_path / "assets")}
    demo = subprocess.run(
        [tmp_path / "env/bin/wordsight", "demo", "--preset", preset], cwd=tmp_path, env=no_cache, capture_output=True
    )
    assert demo.returncode == 0 and b"\r" not in demo.stderr, demo.stderr.decode()
    output = demo.stdout.decode()
    assert "generated" in output and "found (object 0)" in output


def test_a_command_that_has_loaded_triton_leaves_in_silence():
    pytest.importorskip("triton", reason="only torch's CUDA build has it")
    script = "import triton; from wordsight.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
