"""Picking one of 18 unseen UMBC objects from a real description, over three splits, for each preset and zero-shot."""

from pathlib import Path

import numpy as np

import wordsight
from benchmarks import harness
from wordsight.pipelines.train.inputs import Inputs
from wordsight.transforms.evaluation.picking import pick
from wordsight.transforms.training.sampling import assign_folds

REPEATS = 3
SIGLIP = "google/siglip-base-patch16-224"


def top1(bench: harness.Bench, *options: str) -> tuple[dict, str]:
    """Held-out scores, and the store."""
    inputs = ["--images", bench.data / "umbc/images", "--descriptions", bench.data / "umbc/english_raw.conf"]
    harness.wordsight("run", *inputs, "--store", store := bench.store(), *options)
    return harness.wordsight("evaluate", "--store", store, "--repeats", REPEATS)[1]["evaluation"]["scores"], store


def zero_shot(model: wordsight.Model, images: Path) -> list[float]:
    """SigLIP with its own preprocessing, on the same folds and scenes."""
    import torch
    from PIL import Image
    from transformers import AutoModel, AutoTokenizer

    data = Inputs.of_version(model.store, model.record).for_folds()
    siglip, paths = AutoModel.from_pretrained(SIGLIP), {path.stem: path for path in images.glob("*/*/*.png")}
    pixels = np.stack([Image.open(paths[frame]).resize((224, 224), Image.BICUBIC) for frame in data.frame_ids])
    texts, which = np.unique(data.corpus.texts, return_inverse=True)
    tokenizer = AutoTokenizer.from_pretrained(SIGLIP)
    tokens = tokenizer(texts.tolist(), padding="max_length", truncation=True, return_tensors="pt").input_ids
    with torch.inference_mode():
        batches = torch.tensor(pixels).permute(0, 3, 1, 2).split(32)
        seen = torch.cat([siglip.vision_model(batch / 127.5 - 1).pooler_output for batch in batches])
        said = torch.cat([siglip.text_model(batch).pooler_output for batch in tokens.split(64)])
    scores = (said @ torch.nn.functional.normalize(seen).T).numpy()[which]

    def fold_picks(repeat: int, fold: int) -> np.ndarray:
        rows = np.flatnonzero(assign_folds(data, repeat)[data.objects] == fold)
        return pick(data, rows, lambda i: scores[i, rows], [0, repeat, fold]).top1

    return [np.concatenate([fold_picks(repeat, fold) for fold in range(4)]).mean() for repeat in range(REPEATS)]


def taught_accuracy(model: wordsight.Model, data: Path) -> float:
    """Teach a made-up word from two views of each object. How often does it pick each other view out of 18 objects?"""
    objects, hits = sorted((data / "umbc/images").glob("*/*")), []
    views = [sorted(folder.glob("*.png")) for folder in objects]
    tests, rng = model.look([view for own in views for view in own[2:]]), np.random.default_rng(0)
    for index, own in enumerate(views):
        taught = model.teach("blicket", own[:2], f"user{index}").classifiers
        scores = taught.take(taught.taught).logits(tests.vectors, tests.has_depth).reshape(18, 8)  # by category
        rivals = np.delete(scores[np.arange(18), rng.integers(8, size=(50, 18))], index // 4, axis=1).max(1)
        hits.append(np.mean(scores.ravel()[2 * index : 2 * index + 2, None] > rivals))
    return float(np.mean(hits))


def categories(bench: harness.Bench) -> None:
    """On the UW sample's 19 objects that have real depth, leaving out each in turn."""
    for depth in ("normals", "jet"):
        bench.stage("run", bench.data / "uw/rgbd-dataset", store := bench.store(), f"--set=encoder.depth={depth}")
        found = harness.wordsight("evaluate", "--store", store, "--protocol", "category")[1]["evaluation"]
        scores = (f"{name} {score['mean']:.3f}" for name, score in found["scores"].items())
        print(f"UW categories with {depth}:", *scores, f"chance {found['chance']:.3f}", flush=True)


def run(bench: harness.Bench) -> None:
    # Held-out scores never use fine-tuned streams, so the paper's preset is spared training them.
    presets = {"default": [], "accurate": [], "paper": ["--set", "fusion.streams=frozen"]}
    for name, options in presets.items():
        scores, store = top1(bench, "--preset", name, *options)
        print(f"{name:18}", *(f"{key} {s['mean']:.3f} ± {s['std']:.3f} " for key, s in scores.items()), flush=True)
        if name == "default":
            model = wordsight.load(store)
    repeats = zero_shot(model, bench.data / "umbc/images")
    print(f"{'SigLIP, zero-shot':18} top1 {np.mean(repeats):.3f} ± {np.std(repeats, ddof=1):.3f}")
    print(f"A word taught from two views picks the other views: {taught_accuracy(model, bench.data):.3f}")
    categories(bench)
