"""Finds the faces of a video, follows them both ways, and says where it may have missed one."""

import json
import math
import tempfile
from collections import Counter, defaultdict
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
# What was detected less often with this confidence may be no face, so its loss is not listed.
SURE_DETECTIONS, SURE_CONFIDENCE = 3, 0.75
# A face that comes back to where it was lost within so many frames is hidden on the way between.
MAX_GAP = 50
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
    found = (Detection.of(item, size) for item in line["objects"])
    return Hidden(
        size, [with_margin(one.box) for one in found if one.is_enough or one.confidence >= LIKELY_CONFIDENCE]
    )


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
        yield from ((index, place) for place in likely if not is_hidden(place, frame))


def is_hidden(place: keen.Box, frame: Frame) -> bool:
    """A face that is hidden can make its whole head, or its owner, look like one too."""
    return any(covers(box, place) or covers(place, box) for box in frame.boxes())


def losses(shot: Sequence[Frame]) -> Iterator[tuple[int, int, keen.Box]]:
    """Each frame in which a face is first left clear, its track and its place, unless it is leaving."""
    detections = count_detections(shot, SURE_CONFIDENCE)
    # Of each face, where it was last hidden: by its own box, or by one that has taken over from that.
    places: dict[int, keen.Box] = {}
    for index, frame in enumerate(shot):
        for number in places.keys() - frame.followed.keys():
            place = places.pop(number)
            if heir := next((box for box in frame.boxes() if covers(box, place) or covers(place, box)), None):
                places[number] = heir
            elif (
                min(*place[:2], *(frame.size[i] - place[i] - place[i + 2] for i in (0, 1)))
                > min(place[2:]) / 8
            ):
                yield index, number, place
        places |= {
            number: box for number, box in frame.followed.items() if detections[number] >= SURE_DETECTIONS
        }


def bridge_gaps(shot: Sequence[Frame]) -> None:
    for first, number, place in list(losses(shot)):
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
            for first, _, place in losses([shot[index] for index in order]):
                for index in order[first:first + LISTED_FRAMES]:
                    doubts[index].append((reason, place))
        for index, frame in enumerate(shot):
            hidden.append(
                Hidden(frame.size, list(map(with_margin, frame.boxes())), frame.seconds, doubts[index])
            )
    return hidden
