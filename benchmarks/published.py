"""The paper's published scorer on the authors' recorded run, and its ceiling: what perfect classifiers score."""

import csv
from pathlib import Path

import numpy as np

from wordsight.schemas.config import PRESETS, configure
from wordsight.transforms.evaluation import published
from wordsight.transforms.training.dataset import Dataset
from wordsight.transforms.training.recipes import make_dataset
from wordsight.transforms.training.recipes.paper import PaperLabels, PaperRecipe

DOCUMENTS = "uw/UW_AMT_description_documents_per_image_nopreproc.conf"


def replay(folder: Path, repeats: int = 50) -> np.ndarray:
    """Precision, recall and F1 from the recorded probabilities and test lists."""
    header, _, *rows = csv.reader((folder / "groundTruthPrediction.csv").read_text().splitlines())
    frames = [name.partition("-")[2] for name in header[2:]]
    passed = {row[0]: [frame for frame, p in zip(frames, row[2:], strict=True) if float(p) >= 0.5] for row in rows}
    positives, negatives = (
        {word: listed.split("-") for word, listed in csv.reader((folder / name).read_text().splitlines()[1:])}
        for name in ("posInstances.conf", "negInstances.conf")
    )
    rng = np.random.default_rng(0)
    scores = [
        published.score_word(positives[w], negatives[w], passed.get(w, ()), rng) for w in list(positives) * repeats
    ]
    return np.mean(scores, axis=0)


def documents(data: Path) -> Dataset:
    """The paper's 1,492 documents, with no images."""
    lines = [line.split(",", 1) for line in (data / DOCUMENTS).read_text().splitlines()]
    frames = [(key.split("/")[1], key.split("/")[1].rsplit("_", 2)[0], key.split("/")[0]) for key, _ in lines]
    described = [(frame[1], frame[0], text) for frame, (_, text) in zip(frames, lines, strict=True)]
    blank = np.zeros((len(frames), 2), np.float32)
    return make_dataset(
        configure([PRESETS["paper"]]), frames, blank, np.zeros(len(frames), bool), described, fused=True
    )


def ceiling(data: Dataset, splits: int) -> np.ndarray:
    """Precision, recall and F1 of perfect classifiers for the trained words."""
    labels, rng = PaperLabels(PaperRecipe(data), np.arange(len(data.frame_ids))), np.random.default_rng(0)
    trained, scores = labels.vocabulary(), []
    for _ in range(splits):
        test = published.authors_split(data.categories[data.objects], rng)
        nothing = dict.fromkeys(trained, ())
        results = published.score_test(labels, test, nothing, rng).values()
        scores.append(published.Rates.mean([result.ceiling for result in results]))
    return np.mean(scores, axis=0)


def run(bench) -> None:
    rows = {"The authors' recorded run": replay(bench.data / "uw/recorded-run")}
    rows["Perfect classifiers of the trained words, 400 splits"] = ceiling(documents(bench.data), 400)
    for name, (precision, recall, f1) in rows.items():
        print(f"{name}: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")
