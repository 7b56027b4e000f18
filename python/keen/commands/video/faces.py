"""Finds the faces of a video, follows them both ways, and says where it may have missed one."""

import json
import math
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

import keen

from ..terminal import progress
from .boxes import Hidden, Size, box_of, covers, grown, scaled

HOLD = 150
FOLLOW = f"keenfollow from=face hold={HOLD} post-messages=false"
# Twice HOLD frames are kept, to be followed backwards.
KEPT = "videoconvert ! video/x-raw,format=GRAY8 ! videoscale ! video/x-raw,width=[1,960],height=[1,960]"
# Of a box's longer side, on each side: a followed box lags a little, and a detector's leaves out the ears.
MARGIN = 0.12
# Few faces lie on their side, so what is found there loses this much of its confidence.
TURNED_PENALTY = 0.15
# A small face is hard to see and cheap to hide, and a large one is neither. So the confidence that something
# must reach once rises with its size, as a share of the picture's.
SIZES, NEEDED = (0.04, 0.16), (0.3, 0.65)
# What reaches less, but at least this, is hidden if it does that so often, and is otherwise listed.
LIKELY_CONFIDENCE, LIKELY_DETECTIONS = 0.55, 4
# A photo has no other frames to bear something out, so there less than that is listed.
LISTED_IN_PHOTO = 0.45
# What was detected less often with this confidence may be no face, so its loss is not listed.
SURE_DETECTIONS, SURE_CONFIDENCE = 3, 0.75
# A face that comes back to where it was lost within so many frames is hidden on the way between.
MAX_GAP = 50
# A face is leaving if it is at an edge, and has come nearer by this share of its size in so many frames.
LEAVING_SHARE, LEAVING_FRAMES = 0.05, 8
# So many frames are listed after a loss, which are enough to show whether the face is still there.
LISTED_FRAMES = 2
LOST, NOT_YET = "a face was lost", "a face may show before it is found"
UNSURE = "something like a face is not hidden"


@dataclass
class Detection:
    box: keen.Box
    confidence: float
    is_enough: bool  # to be hidden

    @classmethod
    def of(cls, item: keen.Line, size: Size) -> "Detection":
        share = math.sqrt(item["width"] * item["height"] / size[0] / size[1])
        # The cascade gives none.
        confidence = item.get("confidence", 1) - TURNED_PENALTY * bool(item.get("turn"))
        return cls(box_of(item), confidence, confidence >= np.interp(share, SIZES, NEEDED))


@dataclass
class Frame:
    """Its boxes are by the id of the track that they belong to."""

    seconds: float
    size: Size
    detected: dict[int, Detection]
    followed: dict[int, keen.Box]
    cut: bool = False
    more: list[tuple[int, keen.Box]] = field(default_factory=list)  # followed backwards, or through a gap

    def boxes(self) -> list[keen.Box]:
        return [*self.followed.values(), *(box for _, box in self.more)]


def with_margin(box: keen.Box) -> keen.Box:
    return grown(box, round(MARGIN * max(box[2:])))


def hidden_in_photo(line: keen.Line) -> Hidden:
    size = line["width"], line["height"]
    photo, unsure = Hidden(size, []), []
    for item in line["objects"]:
        if Detection.of(item, size).is_enough or item["confidence"] >= LIKELY_CONFIDENCE:
            photo.boxes.append(with_margin(box_of(item)))
        elif item["confidence"] >= LISTED_IN_PHOTO:
            unsure.append(box_of(item))
    photo.doubts = [(UNSURE, place) for place in unsure if not hiding_box(place, photo.boxes)]
    return photo


def frame_of(line: keen.Line) -> Frame:
    size = line["width"], line["height"]
    found = {box_of(item): Detection.of(item, size) for item in line["objects"] if "id" not in item}
    followed = {item["id"]: box_of(item) for item in line["objects"] if "id" in item}
    detected = {number: found[box] for number, box in followed.items() if box in found}
    return Frame((line["pts"] or 0) / 1e9, size, detected, followed, line["following"]["cut"])


def follow_backwards(frames: Sequence[Frame], pictures: Sequence[keen.Array]) -> None:
    """Over the last frames, of which these are the pictures."""
    tracks: dict[int, int] = {}  # by its id here, the track that a box was last detected as
    with keen.Chain(FOLLOW) as chain:
        for frame, picture in zip(reversed(frames), reversed(pictures)):
            size = picture.shape[1], picture.shape[0]
            given = {scaled(one.box, frame.size, size): number for number, one in frame.detected.items()}
            frame.more = []
            for item in chain.analyse(picture, {"face": given})["objects"]:
                if item["unconfirmed"] == 0:
                    tracks[item["id"]] = given[box_of(item)]
                else:
                    frame.more.append((tracks[item["id"]], scaled(box_of(item), size, frame.size)))


def search(source: str, detector: str) -> list[Frame]:
    """`source` is a launch line that gives upright frames."""
    frames: list[Frame] = []
    pictures: list[keen.Array] = []
    with tempfile.NamedTemporaryFile() as report:
        writer = keen.element("keenreport", [f"location={report.name}", "append=true"])
        # Following fills in between the turns.
        line = f"{source} ! {detector} spread-turns=true post-messages=false ! {FOLLOW} ! {writer} ! {KEPT}"
        for sample in progress(keen.samples(line), "finding faces"):
            frames.append(frame_of(json.loads(report.readline())))
            pictures.append(keen.array_of(sample))
            if len(pictures) == 2 * HOLD:
                follow_backwards(frames, pictures)
                del pictures[:HOLD]
    follow_backwards(frames, pictures)
    return frames


def shots_of(frames: Sequence[Frame]) -> Iterator[Sequence[Frame]]:
    starts = [number for number, frame in enumerate(frames) if number == 0 or frame.cut]
    return (frames[start:end] for start, end in zip(starts, [*starts[1:], len(frames)]))


def count_detections(shot: Sequence[Frame], confidence: float) -> Counter[int]:
    return Counter(
        number for frame in shot for number, one in frame.detected.items() if one.confidence >= confidence
    )


def drop_false_tracks(shot: Sequence[Frame]) -> Iterator[tuple[int, keen.Box]]:
    """Gives each frame in which one of them was likely all the same, and where."""
    kept = {number for frame in shot for number, one in frame.detected.items() if one.is_enough}
    kept |= {
        number
        for number, count in count_detections(shot, LIKELY_CONFIDENCE).items()
        if count >= LIKELY_DETECTIONS
    }
    for index, frame in enumerate(shot):
        likely = [one.box for one in frame.detected.values() if one.confidence >= LIKELY_CONFIDENCE]
        frame.detected = {number: one for number, one in frame.detected.items() if number in kept}
        frame.followed = {number: box for number, box in frame.followed.items() if number in kept}
        frame.more = [(number, box) for number, box in frame.more if number in kept]
        yield from ((index, place) for place in likely if not hiding_box(place, frame.boxes()))


def hiding_box(place: keen.Box, boxes: Sequence[keen.Box]) -> keen.Box | None:
    """The whole head round a hidden face can look like a face too, and is up to six times as large."""
    heads = (box for box in boxes if covers(place, box) and 6 * box[2] * box[3] >= place[2] * place[3])
    return next((box for box in boxes if covers(box, place)), next(heads, None))


def is_leaving(path: Sequence[keen.Box], size: Size) -> bool:
    """A box that an edge cuts off comes nearer with its far side."""

    def from_edges(box: keen.Box) -> list[int]:
        return [box[0], box[1], size[0] - box[0] - box[2], size[1] - box[1] - box[3]]

    before, now, side = from_edges(path[0]), from_edges(path[-1]), min(path[-1][2:])
    return any(now[i] <= side / 8 and now[i - 2] - before[i - 2] >= LEAVING_SHARE * side for i in range(4))


def losses(shot: Sequence[Frame]) -> Iterator[tuple[int, int, list[keen.Box]]]:
    """Each frame in which a face is first left clear, its track, and its last few places."""
    detections = count_detections(shot, SURE_CONFIDENCE)
    paths: dict[int, deque[keen.Box]] = defaultdict(lambda: deque(maxlen=LEAVING_FRAMES))
    for index, frame in enumerate(shot):
        for number in paths.keys() - frame.followed.keys():
            # Another box may have taken over from its own.
            if heir := hiding_box(paths[number][-1], frame.boxes()):
                paths[number].append(heir)
            else:
                yield index, number, list(paths.pop(number))
        for number, box in frame.followed.items():
            if detections[number] >= SURE_DETECTIONS:
                paths[number].append(box)


def bridge_gaps(shot: Sequence[Frame]) -> None:
    for first, number, (*_, place) in list(losses(shot)):
        near = grown(place, max(place[2:]))
        later = (
            (end, one.box)
            for end in range(first, min(first + MAX_GAP, len(shot)))
            for one in shot[end].detected.values()
        )
        if found := next(((end, box) for end, box in later if covers(near, box)), None):
            end, box = found
            for index in range(first, end):
                between = np.add(place, np.subtract(box, place) * (index - first + 1) / (end - first + 1))
                shot[index].more.append((number, scaled(list(between), (1, 1), (1, 1))))


def hidden_in_video(frames: Sequence[Frame]) -> list[Hidden]:
    hidden = []
    for shot in shots_of(frames):
        doubts: dict[int, list[tuple[str, keen.Box | None]]] = defaultdict(list)
        for index, place in drop_false_tracks(shot):
            doubts[index].append((UNSURE, place))
        bridge_gaps(shot)
        for reason, order in (LOST, range(len(shot))), (NOT_YET, range(len(shot))[::-1]):
            for first, _, path in losses([shot[index] for index in order]):
                for index in () if is_leaving(path, shot[0].size) else order[first:first + LISTED_FRAMES]:
                    doubts[index].append((reason, path[-1]))
        for index, frame in enumerate(shot):
            hidden.append(
                Hidden(frame.size, list(map(with_margin, frame.boxes())), frame.seconds, doubts[index])
            )
    return hidden
