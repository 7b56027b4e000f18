#!/usr/bin/python3
"""Times each frame of a file or folder in keeninspect, on one core.

    tests/bench/frame_times.py LOCATION [PROPERTY=VALUE...]

GST_PLUGIN_PATH picks the build, so two releases can be raced on the same pictures.
"""

import statistics
import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def frame_times(location: str, properties: list[str]) -> list[float]:
    """In milliseconds."""
    pipeline = Gst.parse_launchv(
        [
            "keensrc",
            f"location={location}",
            "!",
            "keeninspect",
            "name=timed",
            "backend=cpu",
            "threads=1",
            "post-messages=false",
            *properties,
            "!",
            "fakesink",
        ]
    )
    moments: list[float] = []

    def note(*_: object) -> Gst.PadProbeReturn:
        moments.append(time.perf_counter())
        return Gst.PadProbeReturn.OK

    for pad in pipeline.get_by_name("timed").pads:
        pad.add_probe(Gst.PadProbeType.BUFFER, note)
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    return [1000 * (end - start) for start, end in zip(moments[::2], moments[1::2])]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    Gst.init(None)
    # The least of three runs takes out the system's own pauses.
    first, *later = map(min, zip(*(frame_times(sys.argv[1], sys.argv[2:]) for _ in range(3))))
    median = statistics.median(later)
    print(
        f"first {first:.2f} ms; then median {median:.2f}, worst {max(later):.2f}: "
        f"{max(later) / median:.1f} times"
    )


if __name__ == "__main__":
    main()
