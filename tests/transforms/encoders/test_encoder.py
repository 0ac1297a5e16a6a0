import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.helpers import settings
from wordsight import WordsightError
from wordsight.datasets.shapes import NAMES, Solid
from wordsight.store import weights
from wordsight.store.store import Store
from wordsight.transforms.devices import best_device, half_precision
from wordsight.transforms.encoders import torch_encoder as encoder_module
from wordsight.transforms.encoders.streams import Stream, bundle
from wordsight.transforms.encoders.torch_encoder import TorchEncoder
from wordsight.transforms.evaluation import heldout
from wordsight.transforms.images.pixels import Pixels, decode
from wordsight.transforms.images.prepare import prepare
from wordsight.transforms.training.recipes import make_dataset


@pytest.fixture(scope="module")
def encoder(dinov2):
    return lambda *assignments, **options: TorchEncoder(
        settings(*assignments).encoder, {"pretrained": bundle(dinov2)}, **options
    )


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(0)
    rendered = [Solid(shape, "red", "large").render(rng) for shape in NAMES]
    return [*rendered, Pixels(rendered[0].colour)]


def vectors(encoder, frames):
    return encoder.encode_all(frames, lambda frame: frame)[0]


def test_the_colour_stream_is_the_published_model(encoder, dinov2, frames):
    ours = encoder("encoder.precision=float32")
    normal = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    x = (prepare(frames[0], ours.settings).colour / 255 - normal["mean"]) / normal["std"]
    with torch.no_grad():
        tokens = transformers.AutoModel.from_pretrained(dinov2)(
            torch.tensor(x).float().permute(2, 0, 1)[None]
        ).last_hidden_state[0]
    np.testing.assert_allclose(vectors(ours, frames)[0, :768], torch.cat([tokens[0], tokens[1:].mean(0)]), atol=2e-3)


@pytest.mark.parametrize("kind", ["generated", "real"])
def test_reduced_precision_stays_close_to_float32(encoder, request, monkeypatch, kind):
    folder = request.getfixturevalue("data") / "uw" if kind == "real" else Path(request.getfixturevalue("shapes").root)
    paths = sorted(folder.glob("*/*/*/*_depthcrop.png"))[:: 5 if kind == "real" else 1]
    if half_precision(best_device()) == torch.float32:
        # This processor would be given float32 twice. It can emulate bfloat16, but slowly, so it gets few frames.
        monkeypatch.setattr(encoder_module, "half_precision", lambda device: torch.bfloat16)
        paths = paths[:: len(paths) // 4]
    frames = [decode(Path(str(path).replace("_depthcrop", "_crop")).read_bytes(), path.read_bytes()) for path in paths]
    fast = torch.tensor(vectors(encoder("encoder.precision=auto"), frames))
    exact = torch.tensor(vectors(encoder("encoder.precision=float32"), frames))
    assert not torch.allclose(fast, exact, atol=1e-3), "both were computed in float32"
    assert torch.cosine_similarity(fast, exact).min() > 0.998


def test_a_vector_does_not_depend_on_its_batch_and_missing_depth_is_zero(encoder, frames):
    together = vectors(encoder(), frames)
    np.testing.assert_allclose(vectors(encoder(batch=1), frames), together, atol=1e-3)
    assert not together[-1, 784:].any() and together[0, 784:].any()


def test_decoding_in_processes_as_for_a_gpu_gives_the_same_vectors(encoder, frames):
    ours, stored = encoder(batch=2), [frame.encoded() for frame in frames]
    np.testing.assert_array_equal(ours.encode_all(stored, lambda row: decode(**row), 2)[0], vectors(ours, frames))


def test_the_batch_shrinks_when_memory_runs_out(encoder, frames):
    ours = encoder(batch=8)
    expected = vectors(ours, frames)

    def small_card(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    ours.colour.register_forward_pre_hook(small_card)
    np.testing.assert_allclose(vectors(ours, frames), expected, atol=1e-3)
    assert ours.batch == 2


@pytest.mark.parametrize("depth", ["normals", "jet"])
def test_fused_features_separate_objects_that_differ_only_in_depth(encoder, depth):
    rng, config = (
        np.random.default_rng(0),
        settings(f"encoder.depth={depth}", "train.C=8", "train.statistics_weight=0.3"),
    )
    names = [
        (f"{shape}_{number}_{view}", f"{shape}_{number}", shape)
        for shape in NAMES
        for number in range(4)
        for view in range(2)
    ]
    paint = np.full((128, 128, 3), 150, np.uint8)
    frames = [Pixels(paint, Solid(shape, "red", "large").render(rng).depth) for *_, shape in names]
    said = [(thing, None, f"a {shape}") for _, thing, shape in names]

    def top1(frames):
        data = make_dataset(
            config, names, *encoder(f"encoder.depth={depth}").encode_all(frames, lambda frame: frame), said
        )
        return np.mean([heldout.score_fold(data, 0, fold, []).phrases.model["top1"] for fold in range(4)])

    assert top1(frames) > 0.9
    assert top1([Pixels(paint)] * len(frames)) == pytest.approx(0.25, abs=0.08)


RESNET = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 32], depths=[1, 1])


def test_a_model_loads_from_a_folder_and_new_weights_there_are_noticed(tmp_path, frames):
    transformers.ResNetModel(RESNET).save_pretrained(tmp_path / "model")
    store, config = Store(tmp_path / "store"), settings(f"encoder.model={tmp_path}/model", "encoder.size=70").encoder
    digest = weights.pretrained(store, config.model)
    assert vectors(TorchEncoder(config, {"pretrained": weights.read(store, digest)}), frames).shape == (5, 2 * 32 + 18)
    transformers.ResNetModel(RESNET).save_pretrained(tmp_path / "model")
    assert weights.pretrained(store, config.model) != digest


CALLER = """
import sys, numpy as np, torch
from pathlib import Path
from wordsight.schemas.config import EncoderConfig
from wordsight.transforms.encoders.torch_encoder import TorchEncoder, exact_convolutions
from wordsight.transforms.images.pixels import Pixels

backends, cudnn = torch.backends, torch.backends.cudnn
weights = {"pretrained": Path(sys.argv[1]).read_bytes()}
frame = Pixels(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8))
def encode():
    return TorchEncoder(EncoderConfig(precision="float32"), weights).encode_all([frame], lambda frame: frame)[0]
def state():
    owners = (backends, cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    return [owner.fp32_precision for owner in owners], cudnn.enabled, cudnn.benchmark, cudnn.deterministic

expected = encode()
for owner, name, value in [
    (backends, "fp32_precision", "ieee"), (backends, "fp32_precision", "tf32"), (cudnn.conv, "fp32_precision", "ieee"),
    (cudnn, "allow_tf32", True), (cudnn, "allow_tf32", False), (backends.cuda.matmul, "allow_tf32", True),
]:
    setattr(owner, name, value)
    before = state()
    np.testing.assert_allclose(encode(), expected, atol=1e-2)
    with exact_convolutions():
        assert cudnn.conv.fp32_precision == "ieee"
    assert state() == before
"""


@pytest.mark.slow
def test_the_callers_precision_settings_break_nothing_and_stay_as_they_were(tmp_path):
    transformers.ResNetModel(RESNET).save_pretrained(tmp_path / "model")
    (tmp_path / "weights").write_bytes(bundle(tmp_path / "model"))
    # In a process of its own, since torch cannot be put back to never having had these set.
    subprocess.run([sys.executable, "-c", CALLER, tmp_path / "weights"], check=True)


def test_missing_tensors_and_other_models_are_refused(tmp_path):
    transformers.ResNetModel(RESNET).save_pretrained(tmp_path)
    state = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
    safetensors.torch.save_file({k: v for k, v in state.items() if "embedder" not in k}, tmp_path / "model.safetensors")
    with pytest.raises(WordsightError, match="weights lack"):
        Stream(bundle(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(WordsightError, match="it is a bert model"):
        bundle(tmp_path)
