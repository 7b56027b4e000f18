"""A generated part, and a job for it."""

import numpy as np
from scipy import ndimage
from support import feed, texture

JOB = """name = "board"  # as the log calls it
number = 7
recipe = "part.recipe"
pixel-size = 0.1

[[zones]]
name = "label"
polygon = [[140, 30], [180, 30], [180, 110], [140, 110]]
ignore = true

[[zones]]
name = "body"
polygon = [[20, 30], [120, 30], [120, 110], [20, 110]]
tolerate = { length-mm = 1.0, count = 2 }
"""
SCENE = 40 + texture(256, 192) * 0.6


def board(*marks, seed=99, shift=0, angle=0):
    """A mark is x, y, and perhaps its side and contrast. They move with the part."""
    picture = SCENE.copy()
    for x, y, side, contrast in ((*mark, *(5, 60)[len(mark) - 2:]) for mark in marks):
        picture[y:y + side, x:x + side] += contrast
    if shift or angle:
        picture = ndimage.shift(
            ndimage.rotate(picture, angle, reshape=False, mode="nearest"), shift, mode="nearest"
        )
    return (
        (picture + np.random.default_rng(seed).normal(0, 2, picture.shape))
        .clip(0, 255)
        .round()
        .astype(np.uint8)
    )


def teach_board(folder, settings=""):
    """Gives the job."""
    folder.mkdir(exist_ok=True)
    inspector = f"keeninspect teach=-1 features=off recipe={folder}/part.recipe {settings}"
    feed(inspector, folder, [board(seed=seed) for seed in range(10)]).path.unlink()
    (folder / "board.toml").write_text(JOB)
    return folder / "board.toml"
