"""The docs' examples run, and their references agree with the code."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pyarrow as pa
import pytest

from infra.local import BIN
from tests.helpers import ROOT
from wordsight.schemas import columns
from wordsight.schemas.config import assignment, configure, keys, preset

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARK = "<!-- generated -->\n"


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def columns_section():
    schemas = {"frames": columns.FRAMES, "descriptions": columns.DESCRIPTIONS, "rejects": columns.REJECTS}
    schemas |= {"features": columns.features(1), "classifiers": columns.classifiers(1)}
    schemas |= {"texts": columns.texts(1), "memory": columns.memory(1)}
    schemas |= {name.lower(): value for name, value in vars(columns).items() if isinstance(value, pa.Schema)}
    lines = []
    for name, schema in schemas.items():
        lines += ["", f"### {name}", "", f"One row for each {schema.metadata[b'row'].decode()}.", ""]
        lines += ["| Column | Type | Meaning |", "|---|---|---|"]
        for field in schema:
            kind = "fixed-size list of float" if pa.types.is_fixed_size_list(field.type) else field.type
            lines.append(
                f"| `{field.name}` | {kind}{', or null' * field.nullable} | {field.metadata[b'doc'].decode()} |"
            )
    return "\n".join(lines) + "\n"


def test_the_tables_page_matches_the_schemas():
    assert (ROOT / "docs/tables.md").read_text().partition(MARK)[2] == columns_section()


def test_the_configuration_page_lists_every_key_with_its_default():
    page = ROOT / "docs/configuration.md"
    rows = re.findall(r"(?m)^\| `([\w.]+)` \|(?: `(.*?)`)? \|", page.read_text())
    assert [key for key, _ in rows] == keys()
    assert configure(assignment(f"{key}={default}") for key, default in rows if default) == configure(
        [preset("default")]
    )
    assert configure(map(tomllib.loads, blocks(page.read_text(), "toml"))).language == "es"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (target := page.parent / path if path else page).exists()
        if anchor:
            assert anchor in [
                title.lower().replace("`", "").replace(" ", "-")
                for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]


def run_examples(text, folder):
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    for command, language in (([sys.executable, "-c"], "python"), (["bash", "-ec"], "sh")):
        script = "\n".join(blocks(text, language))
        result = subprocess.run([*command, script], cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


WITH_EXAMPLES = [page for page in PAGES if blocks(page.read_text(), "python") or blocks(page.read_text(), "sh")]
THAT_TRAIN = ("walkthroughs.md", "understanding.md", "method.md")  # which take long with any preset


@pytest.mark.parametrize(
    "page", [page for page in WITH_EXAMPLES if page.name not in THAT_TRAIN], ids=lambda page: page.name
)
def test_examples_run_with_the_fast_preset(page, after_demo, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_PRESET", "fast")
    run_examples(page.read_text(), shutil.copytree(after_demo, tmp_path / "docs"))


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, after_default_demo, tmp_path):
    run_examples(page.read_text(), shutil.copytree(after_default_demo, tmp_path / "docs"))


if __name__ == "__main__":
    page = ROOT / "docs/tables.md"
    page.write_text(page.read_text().partition(MARK)[0] + MARK + columns_section())
