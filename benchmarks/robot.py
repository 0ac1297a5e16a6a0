"""A loaded model on a CPU, beside stock SigLIP at the best precision that the machine has."""

import itertools
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoTokenizer

import wordsight
from benchmarks import harness
from wordsight.transforms.devices import half_precision

PEER, FRAMES, PHRASE = "google/siglip-base-patch16-224", 64, "the red apple"
DTYPE = half_precision(torch.device("cpu"))
STOCK_SCRIPT = f"""
import sys, numpy as np, torch
from PIL import Image
from transformers import AutoModel, AutoTokenizer
network, tokeniser = AutoModel.from_pretrained("{PEER}", dtype={DTYPE}), AutoTokenizer.from_pretrained("{PEER}")
images = np.stack([Image.open(path).convert("RGB").resize((224, 224)) for path in sys.argv[1:]])
pixels = (torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1).to(network.dtype)
tokens = tokeniser(["{PHRASE}"], padding="max_length", max_length=64, return_tensors="pt").input_ids
with torch.inference_mode():
    print(network(tokens, pixels).logits_per_text.argmax())
"""
LOADED = """
import sys, wordsight
store, folder = sys.argv[1:]
camera = f"{folder}/camera.json"
scene = wordsight.load(store).scan(f"{folder}/00150_colour.png", f"{folder}/00150_depth.png", camera=camera)
scene.find("the bowl on the left")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def stock_pixels(path: Path) -> torch.Tensor:
    image = np.array(Image.open(path).convert("RGB").resize((224, 224), Image.BICUBIC))
    return (torch.tensor(image).permute(2, 0, 1) / 127.5 - 1).to(DTYPE)


def compare(work: str, ours: float, peer: float) -> None:
    print(f"{work}: ours {ours:.4f} s, peer {peer:.4f} s: {peer / ours:.2f}x", flush=True)


@torch.inference_mode()
def report(model: wordsight.Model, data: Path) -> None:
    depths = sorted((data / "uw/rgbd-dataset").rglob("*_depthcrop.png"))[::8][:FRAMES]
    pairs = [(Path(str(depth).replace("_depthcrop", "_crop")), depth) for depth in depths]
    stock, tokeniser = AutoModel.from_pretrained(PEER, dtype=DTYPE), AutoTokenizer.from_pretrained(PEER)

    def stock_images(count: int, batch_size: int = 8) -> None:
        colours = [colour for colour, _ in pairs[:count]]
        for batch in torch.utils.data.DataLoader(
            colours, batch_size, collate_fn=lambda paths: torch.stack(list(map(stock_pixels, paths)))
        ):
            stock.vision_model(batch)

    peer = min(harness.best_of(1, lambda size=size: stock_images(FRAMES, size)) for size in (2, 4, 8, 16))
    compare(f"look at {FRAMES}", harness.best_of(2, lambda: model.look(pairs)), peer)
    for count in (1, 5):
        ours = harness.best_of(5, lambda n=count: model.look(pairs[:n]))
        compare(f"look at {count}", ours, harness.best_of(5, lambda n=count: stock_images(n)))

    scene, phrases = model.look(pairs[:5]), (f"the red mug with {n} stripes" for n in itertools.count())

    def stock_text() -> None:
        stock.text_model(tokeniser([next(phrases)], padding="max_length", max_length=64, return_tensors="pt").input_ids)

    compare(
        "find with a new phrase",
        harness.best_of(20, lambda: scene.find(next(phrases))),
        harness.best_of(20, stock_text),
    )

    crops = [colour for colour, _ in pairs[:3]]
    ours = min(harness.wordsight("resolve", PHRASE, *crops, "--store", model.store.uri)[0].seconds for _ in range(3))
    compare(
        "A cold resolve of three crops",
        ours,
        min(harness.command("-c", STOCK_SCRIPT, *crops)[0].seconds for _ in range(3)),
    )
    kilobytes = int(harness.command("-c", LOADED, model.store.uri, data / "scenes/room")[1])
    print(f"Peak memory of load, scan and find: {kilobytes * 1024 / 1e9:.2f} GB")


def run(bench: harness.Bench) -> None:
    bench.stage("run", bench.data / "uw/rgbd-dataset", store := bench.store(), "--preset=default")
    report(wordsight.load(store), bench.data)
