"""For video.py: finds the faces of a video, follows them both ways, and says where it may have missed one."""

import itertools
import json
import tempfile
from collections import Counter
from dataclasses import dataclass, field

import keen

# A missed face costs more here than a false one, but six turns of the default cascade find so many false ones
# that much of a picture would be blurred. Following fills in between the turns.
DETECT = (
    "keencascade profile=frontalface_alt scale-factor=1.1 min-neighbors=2 min-size-width=0 min-size-height=0 "
    'turns="0 30 -30 90 -90 180" spread-turns=true post-messages=false'
)
HOLD = 150
FOLLOW = f"keenfollow from=face hold={HOLD} post-messages=false"
# Twice HOLD frames are kept, to be followed backwards.
KEPT = "videoconvert ! video/x-raw,format=GRAY8 ! videoscale ! video/x-raw,width=[1,960],height=[1,960]"
# Of a box's size, on each side: a followed box lags a little, and the cascade's leaves out the chin.
MARGIN = 0.12
# What was detected less often is probably no face, so its loss is not listed.
SURE_DETECTIONS = 3


@dataclass
class Frame:
    seconds: float
    size: tuple[int, int]
    detected: list[keen.Box]
    forwards: dict[int, keen.Box]  # by id
    confirmed: list[int]  # the ids that were detected
    backwards: list[keen.Box] = field(default_factory=list)

    def boxes(self) -> list[keen.Box]:
        return [*self.forwards.values(), *self.backwards]

    def blurred(self) -> list[keen.Box]:
        margins = ((box, round(MARGIN * max(box[2:]))) for box in self.boxes())
        return [(x - by, y - by, width + 2 * by, height + 2 * by) for (x, y, width, height), by in margins]


def box_of(item: keen.Line) -> keen.Box:
    return item["x"], item["y"], item["width"], item["height"]


def scaled(box: keen.Box, size: tuple[int, int], to: tuple[int, int]) -> keen.Box:
    x, y, width, height = (value * to[i % 2] / size[i % 2] for i, value in enumerate(box))
    return round(x), round(y), max(1, round(width)), max(1, round(height))


def touch(a: keen.Box, b: keen.Box) -> bool:
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


def frame_of(line: keen.Line) -> Frame:
    followed = [item for item in line["objects"] if "id" in item]
    sure = [item for item in followed if item["unconfirmed"] == 0]
    forwards = {item["id"]: box_of(item) for item in followed}
    size = line["width"], line["height"]
    return Frame(
        (line["pts"] or 0) / 1e9, size, list(map(box_of, sure)), forwards, [item["id"] for item in sure]
    )


def follow_backwards(frames: list[Frame], pictures: list[keen.Array]) -> None:
    """Over the last frames, of which these are the pictures."""
    with keen.Chain(FOLLOW) as chain:
        for frame, picture in zip(reversed(frames), reversed(pictures)):
            size = picture.shape[1], picture.shape[0]
            found = chain.analyse(
                picture, {"face": [scaled(box, frame.size, size) for box in frame.detected]}
            )
            carried = (item for item in found["objects"] if item["unconfirmed"] > 0)
            frame.backwards = [scaled(box_of(item), size, frame.size) for item in carried]


def find(source: str) -> list[Frame]:
    """`source` is a launch line that gives upright frames."""
    frames: list[Frame] = []
    pictures: list[keen.Array] = []
    with tempfile.NamedTemporaryFile() as report:
        writer = keen.element("keenreport", [f"location={report.name}", "append=true"])
        for sample in keen.samples(f"{source} ! {DETECT} ! {FOLLOW} ! {writer} ! {KEPT}"):
            frames.append(frame_of(json.loads(report.readline())))
            pictures.append(keen.array_of(sample))
            if len(pictures) == 2 * HOLD:
                follow_backwards(frames, pictures)
                del pictures[:HOLD]
    follow_backwards(frames, pictures)
    return frames


def doubts(frames: list[Frame]) -> list[tuple[int, int, str]]:
    """The stretches that a person must check: their first and last frames, and why."""
    detections = Counter(number for frame in frames for number in frame.confirmed)
    reasons = []
    last_places: dict[int, keen.Box] = {}
    for frame in frames:
        last_places |= {n: box for n, box in frame.forwards.items() if detections[n] >= SURE_DETECTIONS}
        # Another face has taken the place over.
        for number in [n for n in last_places if n not in frame.forwards]:
            if any(touch(last_places[number], frame.forwards[n]) for n in last_places if n in frame.forwards):
                del last_places[number]
        lost = any(not any(touch(place, box) for box in frame.boxes()) for place in last_places.values())
        reasons.append(
            "a face was lost, or has left" if lost else "" if frame.boxes() else "nothing is blurred"
        )
    runs = ((reason, list(run)) for reason, run in itertools.groupby(range(len(frames)), reasons.__getitem__))
    return [(run[0], run[-1], reason) for reason, run in runs if reason]
