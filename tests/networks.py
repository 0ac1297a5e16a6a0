"""Seeded networks that are small enough to make in a test."""

import safetensors.torch
import tokenizers
import torch
import transformers


def alexnet(path, channels, width, grouped):
    """A generated AlexNet-style file."""
    torch.manual_seed(0)
    inputs = [3, *channels[:-1]]
    shapes = [
        (o, i // (1 + (grouped and n in (1, 3, 4))), k, k)
        for n, (o, i, k) in enumerate(zip(channels, inputs, (11, 5, 3, 3, 3), strict=True))
    ]
    shapes += [(width, channels[-1] * 36), (width, width), (1000, width)]
    names = [f"conv{i}" for i in range(1, 6)] + ["fc6", "fc7", "fc8"]
    if not grouped:
        names = [f"features.{i}" for i in (0, 3, 6, 8, 10)] + [f"classifier.{i}" for i in (1, 4, 6)]
    state = {
        f"{name}.weight": torch.nn.init.kaiming_normal_(torch.empty(shape))
        for name, shape in zip(names, shapes, strict=True)
    }
    state |= {f"{name}.bias": torch.zeros(shape[0]) for name, shape in zip(names, shapes, strict=True)}
    (safetensors.torch.save_file if path.suffix == ".safetensors" else torch.save)(state, path)
    return state


def siglip(folder, words):
    """A generated image-text model for 32 pixels, whose tokeniser knows `words`."""
    torch.manual_seed(0)
    vocabulary = {word: number for number, word in enumerate(["<pad>", "<unk>", *words])}
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = layers | {"vocab_size": len(vocabulary), "max_position_embeddings": 16}
    config = transformers.SiglipConfig(text_config=text, vision_config=layers | {"image_size": 32, "patch_size": 8})
    transformers.SiglipModel(config).save_pretrained(folder)
    tokeniser = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    tokeniser.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokeniser.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
