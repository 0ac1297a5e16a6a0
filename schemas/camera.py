"""A pinhole camera, which turns depth into positions."""

import numpy as np
from pydantic import Field

from wordsight.schemas.section import Section


class Camera(Section):
    """Focal lengths and the centre are in pixels. `depth_unit` is the metres in one step of integer depth."""

    fx: float = Field(gt=0, lt=1e5)
    fy: float = Field(gt=0, lt=1e5)
    cx: float
    cy: float
    depth_unit: float = Field(default=0.001, gt=0, le=1)
    width: int | None = None  # of the frames that these values are for, if it is known
    height: int | None = None

    @classmethod
    def centred(cls, shape: tuple[int, ...], focal_length: float) -> "Camera":
        """For a frame of this height and width, of whose camera only the focal length is known."""
        return cls(fx=focal_length, fy=focal_length, cx=(shape[1] - 1) / 2, cy=(shape[0] - 1) / 2)

    def points(self, metres: np.ndarray) -> np.ndarray:
        """(height, width, 3) float32: x to the right, y down and z ahead. All three are 0 without a reading."""
        height, width = metres.shape
        across = (np.arange(width, dtype=np.float32) - self.cx) / self.fx
        down = (np.arange(height, dtype=np.float32) - self.cy) / self.fy
        return np.stack([metres * across, metres * down[:, None], metres], axis=-1, dtype=np.float32)
