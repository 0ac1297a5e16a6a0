"""Writes format-1.zip. Run it with wordsight 0.1.0 (commit 03d5324) installed, from an empty folder.

The zip holds a small generated set, a tiny seeded network, the store that 0.1.0 makes of them with a taught word and
an alias, and the probability that 0.1.0 gives each word for a few images.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import torch
import transformers
from wordsight.demo import write_scene, write_set

import wordsight

root = Path("format-1")
write_set(root, views=2)
for folder in root.glob("images/*/*"):
    if folder.name[-1] not in "15":
        shutil.rmtree(folder)
scene = [str(path.relative_to(root)) for path in write_scene(root)]
torch.manual_seed(0)
tiny = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=56)
transformers.Dinov2Model(tiny).save_pretrained(root / "network")

run = ["run", "--images=images", "--descriptions=descriptions.csv", "--set=encoder.model=./network"]
for command in (
    [*run, "--set=encoder.size=56", "--set=encoder.precision=float32"],
    ["teach", "My meds", scene[0], "--user=ana"],
    ["promote", "v1", "--alias=robot"],
):
    subprocess.run([sys.executable, "-m", "wordsight", *command, "--store=store"], cwd=root, check=True)

views = [(root / path, root / path.replace("_crop", "_depthcrop")) for path in scene] + [root / scene[0]]
words = wordsight.load(root / "store", alias="ana").look(views).describe(top=100)
(root / "answers.json").write_text(json.dumps({"scene": scene, "words": words.to_dicts()}))
shutil.make_archive("format-1", "zip", root)
