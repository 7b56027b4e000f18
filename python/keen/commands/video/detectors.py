"""The launch lines that search for faces."""

import warnings

import keen

from ... import _native, weights

NAMES = ["yunet", "cascade"]
# A missed face costs more than a false one. At each turn, faces are found that tilt by up to 45 degrees.
YUNET = 'keenfaces threshold=0.3 turns="0 90 -90 180"'
# Six turns of the default cascade would find so many false faces that much of a picture would be hidden.
CASCADE = (
    "keencascade profile=frontalface_alt scale-factor=1.1 min-neighbors=2 min-size-width=0 min-size-height=0 "
    'turns="0 30 -30 90 -90 180"'
)
# A smaller picture is enlarged towards so many pixels, by up to two, which finds faces of half the size.
SEARCHED_PIXELS = 1280 * 720


def check_yunet() -> None:
    _native.check_weights(weights.YUNET.repository)


def for_marking(name: str | None) -> str:
    if not name:
        try:
            check_yunet()
        except keen.Error as lack:
            warnings.warn(f"the cascade is used, which misses many faces, because {lack}")
            name = "cascade"
    return "keencascade" if name == "cascade" else "keenfaces"


def for_hiding(name: str | None, size: tuple[int, int]) -> str:
    """It never falls back to the weaker one."""
    if name == "cascade":
        return CASCADE
    try:
        check_yunet()
    except keen.Error as lack:
        raise keen.Error(f"{lack}. Or give --detector cascade, which misses many more faces") from None
    smallest = round(10 * min(1, max(0.5, (size[0] * size[1] / SEARCHED_PIXELS) ** 0.5)))
    return f"{YUNET} min-size={smallest}"
