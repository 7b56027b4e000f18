"""Finds the faces of a video, follows them both ways, and says where it may have missed one."""

import itertools
import json
import tempfile
from collections import Counter
from dataclasses import dataclass, field

import keen

from .terminal import progress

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
# Of a box in a picture that is kept. A smaller one is followed with its surroundings.
LEAST_SIDE = 16
# What was detected less often is probably no face, so its loss is not listed.
SURE_DETECTIONS = 3
LOST, NOT_YET = "a face was lost, or has left", "a face is not yet found, or has not yet come"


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
        return [grown(box, round(MARGIN * max(box[2:]))) for box in self.boxes()]


def box_of(item: keen.Line) -> keen.Box:
    return item["x"], item["y"], item["width"], item["height"]


def scaled(box: keen.Box, size: tuple[int, int], to: tuple[int, int]) -> keen.Box:
    x, y, width, height = (value * to[i % 2] / size[i % 2] for i, value in enumerate(box))
    return round(x), round(y), max(1, round(width)), max(1, round(height))


def grown(box: keen.Box, by: int) -> keen.Box:
    return box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by


def covers(box: keen.Box, place: keen.Box) -> bool:
    across, down = (
        max(0, min(box[i] + box[i + 2], place[i] + place[i + 2]) - max(box[i], place[i])) for i in (0, 1)
    )
    return 2 * across * down >= place[2] * place[3]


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
            boxes = (scaled(box, frame.size, size) for box in frame.detected)
            followed = [grown(box, max(0, LEAST_SIDE - min(box[2:])) // 2) for box in boxes]
            found = chain.analyse(picture, {"face": followed})
            carried = (item for item in found["objects"] if item["unconfirmed"] > 0)
            frame.backwards = [scaled(box_of(item), size, frame.size) for item in carried]


def find(source: str) -> list[Frame]:
    """`source` is a launch line that gives upright frames."""
    frames: list[Frame] = []
    pictures: list[keen.Array] = []
    with tempfile.NamedTemporaryFile() as report:
        writer = keen.element("keenreport", [f"location={report.name}", "append=true"])
        line = f"{source} ! {DETECT} ! {FOLLOW} ! {writer} ! {KEPT}"
        for sample in progress(keen.samples(line), "finding faces"):
            frames.append(frame_of(json.loads(report.readline())))
            pictures.append(keen.array_of(sample))
            if len(pictures) == 2 * HOLD:
                follow_backwards(frames, pictures)
                del pictures[:HOLD]
    follow_backwards(frames, pictures)
    return frames


def gaps(frames: list[Frame]) -> list[bool]:
    """For each frame, whether the place at which a face of an earlier one was last seen is clear."""
    detections = Counter(number for frame in frames for number in frame.confirmed)
    places: dict[int, keen.Box] = {}
    clear = []
    for frame in frames:
        sure = {n: box for n, box in frame.forwards.items() if detections[n] >= SURE_DETECTIONS}
        # A new face in the place of a lost one is taken to be that one. One that only walks past is not.
        new = [box for n, box in sure.items() if n not in places]
        places = {
            n: place for n, place in places.items() if not any(covers(box, place) for box in new)
        } | sure
        clear.append(any(not any(covers(box, place) for box in frame.boxes()) for place in places.values()))
    return clear


def doubts(frames: list[Frame]) -> list[tuple[int, int, str]]:
    """The stretches that a person must check: their first and last frames, and why."""
    reasons = [
        LOST if lost else "nothing is blurred" if not frame.boxes() else NOT_YET if later else ""
        for frame, lost, later in zip(frames, gaps(frames), gaps(frames[::-1])[::-1])
    ]
    runs = ((reason, list(run)) for reason, run in itertools.groupby(range(len(frames)), reasons.__getitem__))
    return [(run[0], run[-1], reason) for reason, run in runs if reason]


def account_of(frames: list[Frame]) -> str:
    detected, blurred = sum(bool(frame.detected) for frame in frames), sum(
        bool(frame.boxes()) for frame in frames
    )
    lines = [
        f"{len(frames)} frames: something like a face was detected in {detected}, "
        f"and is blurred in {blurred}."
    ]
    for first, last, reason in doubts(frames):
        lines.append(
            f"Check {frames[first].seconds:.2f} to {frames[last].seconds:.2f} s "
            f"(frames {first} to {last}): {reason}."
        )
    return "\n".join(
        [
            *lines,
            "A face that was never detected is not listed. Look at the contact sheet, and watch the video.",
        ]
    )
