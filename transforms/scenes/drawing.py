"""A picture of a frame's objects, and of the choice among them."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wordsight.transforms.scenes.frame import Frame

PLAIN, FOUND, RIVAL = (255, 255, 255), (0, 200, 255), (255, 170, 0)
DIMMED = 0.6  # of its brightness is left to what was not chosen


def draw(frame: Frame, chosen: Sequence[int], is_found: bool, caption: str) -> Image.Image:
    """It has the frame's size. Every object is outlined and numbered, and the chosen ones stand out."""
    shown = frame.pixels.colour.copy()
    if chosen:
        shown[~frame.masks[list(chosen)].any(0)] = shown[~frame.masks[list(chosen)].any(0)] * DIMMED
    step = max(round(max(shown.shape) / 640), 1)  # lines and letters grow with the frame
    colours = [(FOUND if is_found else RIVAL) if index in chosen else PLAIN for index in range(len(frame.masks))]
    for mask, colour in zip(frame.masks, colours, strict=True):
        outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(shown, outlines, -1, colour, step * (1 if colour == PLAIN else 3), cv2.LINE_AA)

    picture = Image.fromarray(shown)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15 * step)

    def write(text: str, left: int, bottom: int, colour: tuple[int, int, int]) -> None:
        pen.text((left, bottom), text, colour, font, anchor="ld", stroke_width=2 * step, stroke_fill="black")

    for index, (left, top, _, _) in enumerate(frame.layout.boxes.tolist()):
        write(str(index), left, max(top, 18 * step), colours[index])
    write(caption, 8 * step, picture.height - 6 * step, PLAIN)
    return picture
