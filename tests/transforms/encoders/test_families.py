"""Each family's fast path, against the stock model in transformers, or for CaffeNet against float32."""

import numpy as np
import pytest
import torch
import transformers

from wordsight.schemas.spec import EncoderSpec
from wordsight.transforms import onednn
from wordsight.transforms.encoders import torch_encoder as encoder_module
from wordsight.transforms.encoders.export import export_stream
from wordsight.transforms.encoders.exported import ExportedEncoder
from wordsight.transforms.encoders.streams import bundle
from wordsight.transforms.encoders.torch_encoder import TorchEncoder
from wordsight.transforms.images.pixels import Pixels

SIDE = 70  # not the size that the models are made for, so their positions are interpolated
PATCHES = (SIDE // 14) ** 2
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 56, "patch_size": 14}
SIGLIP = TINY | {"intermediate_size": 32}
MODELS = {
    "dinov2": lambda: transformers.Dinov2Model(transformers.Dinov2Config(**TINY)),
    "swiglu": lambda: transformers.Dinov2Model(transformers.Dinov2Config(**TINY, use_swiglu_ffn=True)),
    "registers": lambda: transformers.Dinov2WithRegistersModel(transformers.Dinov2WithRegistersConfig(**TINY)),
    "siglip": lambda: transformers.SiglipModel(
        transformers.SiglipConfig(vision_config=SIGLIP, text_config=SIGLIP | {"vocab_size": 8})
    ),
    "siglip with exact gelu": lambda: transformers.SiglipVisionModel(
        transformers.SiglipVisionConfig(**SIGLIP, hidden_act="gelu")
    ),
    "resnet": lambda: transformers.ResNetForImageClassification(
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 32], depths=[1, 1])
    ),
}
IMAGES = np.random.default_rng(0).integers(0, 256, (3, SIDE, SIDE, 3), np.uint8)


def seeded(family):
    """Every weight is disturbed, since a new model's biases and registers are zero and would hide a fault."""
    torch.manual_seed(0)
    model = MODELS[family]().eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    return model


def normalised(mean, spread):
    return torch.tensor((IMAGES / 255 - mean) / spread).float().permute(0, 3, 1, 2)


def stock_vectors(family, model):
    """With the normalisation that each family's model card gives."""
    imagenet = normalised([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    if family == "resnet":
        return model.resnet(imagenet).last_hidden_state.mean(dim=(2, 3))
    if family.startswith("siglip"):
        output = getattr(model, "vision_model", model)(normalised(0.5, 0.5), interpolate_pos_encoding=True)
    else:
        output = model(imagenet)
    patches = output.last_hidden_state[:, -PATCHES:]
    return torch.cat([output.pooler_output, patches.mean(dim=1)], dim=1)


@pytest.mark.parametrize("with_onednn", [True, False])
@pytest.mark.parametrize("family", MODELS)
def test_the_fast_path_gives_the_stock_models_vectors(family, with_onednn, tmp_path, monkeypatch):
    if not with_onednn:
        monkeypatch.setattr(onednn, "gives_right_answers", lambda dtype: False)
    model = seeded(family)
    model.save_pretrained(tmp_path)
    settings = EncoderSpec(size=SIDE, depth="none", statistics=False, precision="float32")
    vectors, _ = TorchEncoder(settings, {"pretrained": bundle(tmp_path)}).encode_all(list(IMAGES), Pixels)
    np.testing.assert_allclose(vectors, stock_vectors(family, model), rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("family", MODELS)
def test_an_export_gives_the_stock_models_vectors(family, precision, tmp_path):
    model = seeded(family)
    model.save_pretrained(tmp_path)
    exported = export_stream(bundle(tmp_path), None, SIDE, precision)
    settings = EncoderSpec(size=SIDE, depth="none", statistics=False, precision=precision)
    encoder = ExportedEncoder(settings, {"colour_graph": "its hash"}, lambda _: exported)
    vectors, stock = encoder.encode_all(list(IMAGES), Pixels)[0], stock_vectors(family, model).numpy()
    is_rounded = precision == "auto" and family != "resnet"
    assert encoder.precision == ("int8" if is_rounded else "float32")
    error = np.linalg.norm(vectors - stock) / np.linalg.norm(stock)
    assert (1e-4 < error < 0.03) if is_rounded else (error < 1e-4)


def test_caffes_network_runs_in_bfloat16_on_a_cpu_and_as_an_export(tmp_path, monkeypatch):
    grouped_convolutions = [(8, 3, 11, 11), (8, 4, 5, 5), (8, 8, 3, 3), (8, 4, 3, 3), (8, 4, 3, 3)]
    torch.manual_seed(0)
    state = {}
    for number, shape in enumerate([*grouped_convolutions, (64, 8 * 6 * 6), (64, 64)], 1):
        state[f"layer{number}.weight"] = torch.nn.init.kaiming_normal_(torch.empty(shape))
        state[f"layer{number}.bias"] = torch.zeros(shape[0])
    torch.save(state, tmp_path / "caffenet.pth")
    weights = {"pretrained": bundle(tmp_path / "caffenet.pth")}
    monkeypatch.setattr(encoder_module, "half_precision", lambda device: torch.bfloat16)

    def vectors(precision):
        settings = EncoderSpec(size=SIDE, depth="none", statistics=False, precision=precision)
        found, _ = TorchEncoder(settings, weights, torch.device("cpu")).encode_all(list(IMAGES), Pixels)
        return torch.tensor(found)

    assert torch.cosine_similarity(vectors("auto"), vectors("float32")).min() > 0.999
    exported = export_stream(weights["pretrained"], None, SIDE, "auto")
    settings = EncoderSpec(size=SIDE, depth="none", statistics=False)
    found, _ = ExportedEncoder(settings, {"colour_graph": ""}, lambda _: exported).encode_all(list(IMAGES), Pixels)
    np.testing.assert_allclose(found, vectors("float32"), rtol=1e-3, atol=1e-2)
