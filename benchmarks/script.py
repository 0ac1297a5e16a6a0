"""The peer for whole stages: a DataLoader, stock DINOv2 from transformers, and scikit-learn on every core."""

import os
import time
import warnings
from itertools import combinations, groupby
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import Parallel, delayed


class Frames(torch.utils.data.Dataset):
    def __init__(self, paths: list[Path], size: int) -> None:
        self.paths, self.size = paths, size

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        path = str(self.paths[index])
        depth = cv2.imread(path.replace("_crop", "_depthcrop"), cv2.IMREAD_UNCHANGED)
        jet = cv2.applyColorMap(cv2.normalize(depth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), cv2.COLORMAP_JET)
        pair = np.stack([cv2.resize(image, (self.size, self.size))[..., ::-1] for image in (cv2.imread(path), jet)])
        x = (torch.from_numpy(pair) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        return x.permute(0, 3, 1, 2)


def extract_rate(paths: list[Path], size: int, model: str = "facebook/dinov2-small", device: str = "cpu") -> float:
    """Frames a second, start-up left out. A GPU gets autocast, large batches and a loader on every core."""
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    network, gpu = AutoModel.from_pretrained(model).eval().to(device), device == "cuda"
    options = (
        {"batch_size": 256, "num_workers": os.cpu_count(), "pin_memory": True}
        if gpu
        else {"batch_size": 8, "num_workers": 1}
    )
    with torch.inference_mode(), torch.autocast(device, enabled=gpu):
        network(torch.zeros(2, 3, size, size, device=device))
        start = time.perf_counter()
        for batch in torch.utils.data.DataLoader(Frames(paths, size), **options):
            tokens = network(batch.flatten(0, 1).to(device, non_blocking=True)).last_hidden_state
            torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).cpu()
    return len(paths) / (time.perf_counter() - start)


def _path(x: np.ndarray, y: np.ndarray, w: np.ndarray, Cs: list[float]) -> None:
    """One word along the values of C, warm-started. A soft target is one row of each class."""
    from sklearn.linear_model import LogisticRegression

    rows = np.concatenate([np.flatnonzero(y > 0), np.flatnonzero(y < 1)])
    labels = np.arange(len(rows)) < np.count_nonzero(y)
    x, w = x[rows], w[rows] * np.where(labels, y[rows], 1 - y[rows])
    # On these features, lbfgs at this tolerance is its quickest way to bring 9 words in 10 within 1e-4 of the optimum.
    model = LogisticRegression(warm_start=True, tol=1e-6, max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        for C in Cs:
            model.set_params(C=C).fit(x, labels, w)


def train_seconds(data, chosen, sample: int = 16) -> float:
    """The same splits, rows, features and grid as the train stage, timed on a sample of each split's words."""
    from wordsight.transforms.training.fitting import Problem, fold_problem
    from wordsight.transforms.training.recipes import recipe_for
    from wordsight.transforms.training.sampling import assign_folds
    from wordsight.transforms.training.tuning import grid

    folds, seconds = assign_folds(data, 0), 0.0
    with Parallel(-1) as pool:

        def fit(problem: Problem, Cs: list[float], heads: list) -> float:
            targets, weights = problem.labels(problem.stems[np.linspace(0, len(problem.stems) - 1, sample).astype(int)])
            matrices = [problem.head(has_depth).features.numpy() for has_depth in heads]
            start = time.perf_counter()
            pool(delayed(_path)(x, y, weights[0], Cs) for x in matrices for y in targets)
            return (time.perf_counter() - start) * len(problem.stems) / sample

        finals = [fold_problem(data, folds != fold, chosen) for fold in range(4)]
        fit(finals[0], [1], [None])  # start the processes
        for problem in [*finals, Problem(data, recipe_for(data).frames, chosen)]:
            seconds += fit(problem, [chosen.C], [data.has_depth[problem.rows], None])
        for _, group in groupby(
            grid(data.config.train), lambda setting: (setting.statistics_weight, setting.own_weight)
        ):
            settings = list(group)
            for held in [*combinations(range(4), 1), *combinations(range(4), 2)]:
                problem = fold_problem(data, ~np.isin(folds, held), settings[0])
                seconds += fit(problem, [setting.C for setting in settings], [data.has_depth[problem.rows]])
    return seconds
