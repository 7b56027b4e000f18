#!/usr/bin/python3
"""Turns a video into an MP4 file that keeps its audio.

    video.py faces IN OUT.mp4       marks faces
    video.py anonymise IN OUT.mp4   blurs them. Watch the result: a face that is turned or tilted is missed.
    video.py tracks IN OUT.mp4      shows tracks

It needs Debian's python3-gi, gir1.2-gstreamer-1.0, gstreamer1.0-libav and gstreamer1.0-plugins-ugly.
"""

import argparse
import os
import pathlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator

import gi  # type: ignore[import]

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # type: ignore[import]  # noqa: E402

JOBS = {
    "faces": "keencascade ! keenoverlay",
    # A missed face costs more here than a false one.
    "anonymise": "keencascade scale-factor=1.1 min-neighbors=1 min-size-width=0 min-size-height=0 ! "
    "keenblur regions=face",
    "tracks": "keentrack max-features=300 min-distance=14 post-messages=true ! keenoverlay",
}
# Turning, and making the sides even for H.264, come before the analyser, whose boxes they would spoil.
UPRIGHT = (
    "queue ! videoconvert ! videoflip video-direction=auto ! videoscale ! "
    "video/x-raw,format=I420,colorimetry=bt709,width=[2,65536,2],height=[2,65536,2]"
)
ENCODE = "x264enc speed-preset=veryfast pass=qual quantizer=20 ! queue"
AUDIO = (
    "queue max-size-time=0 max-size-buffers=0 ! audioconvert ! audioresample ! "
    "audio/x-raw,rate=[1,48000] ! avenc_aac"
)


class Conversion:
    """keensrc decodes the video, because it notices damage. decodebin decodes the audio."""

    def __init__(self, job: str, source: str, target: str, allow_damage: bool) -> None:
        self.pipeline = Gst.parse_launch(
            f"filesrc location={source} ! decodebin name=decoder  "
            f"mp4mux name=mux ! filesink location={target}"
        )
        self.mux = self.pipeline.get_by_name("mux")
        self.mux.set_tag_merge_mode(Gst.TagMergeMode.KEEP_ALL)  # no place, date or name is carried over
        line = f"keensrc location={source} allow-damage={allow_damage} ! {UPRIGHT} ! {JOBS[job]} ! {ENCODE}"
        self.video = Gst.parse_bin_from_description(line, True)
        self.video.set_locked_state(True)
        Gst.parse_bin_from_description(AUDIO, True)  # so that a missing encoder is reported now
        self.pipeline.add(self.video)
        self.video.get_static_pad("src").link(self.mux.request_pad_simple("video_%u"))
        self.has_video = False
        self.undecodable: list[str] = []
        decoder = self.pipeline.get_by_name("decoder")
        decoder.connect("autoplug-select", self.decodes_audio_only)
        decoder.connect("pad-added", self.add_stream)
        decoder.connect("unknown-type", lambda _, __, caps: self.undecodable.append(kind_of(caps)))
        decoder.connect("no-more-pads", self.start_unless_waiting)

    @staticmethod
    def decodes_audio_only(*arguments: Gst.ElementFactory) -> int:
        try_it, expose_undecoded = 0, 1
        roles = arguments[-1].get_metadata("klass").split("/")
        return expose_undecoded if "Decoder" in roles and "Audio" not in roles else try_it

    def add_stream(self, _: Gst.Element, pad: Gst.Pad) -> None:
        kind = kind_of(pad.query_caps(None))
        line = AUDIO if kind.startswith("audio/") else "fakesink async=false"
        branch = Gst.parse_bin_from_description(line, True)
        self.pipeline.add(branch)
        if line == AUDIO:
            branch.get_static_pad("src").link(self.mux.request_pad_simple("audio_%u"))
        elif kind.startswith("video/") and not self.has_video:
            self.has_video = True
            pad.add_probe(Gst.PadProbeType.BUFFER, self.note_start)
        branch.sync_state_with_parent()
        pad.link(branch.get_static_pad("sink"))

    def start_unless_waiting(self, _: Gst.Element) -> None:
        if not self.has_video:
            self.start_video(0)

    def note_start(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        """keensrc counts time from its first frame, which may come later than the audio's start."""
        segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
        timed = segment.format == Gst.Format.TIME
        start = segment.to_running_time(segment.format, info.get_buffer().pts) if timed else 0
        self.start_video(0 if start == Gst.CLOCK_TIME_NONE else start)
        return Gst.PadProbeReturn.REMOVE

    def start_video(self, time: int) -> None:
        self.video.get_static_pad("src").set_offset(time)
        self.video.set_locked_state(False)
        self.video.sync_state_with_parent()

    def records(self) -> Iterator[Gst.Structure]:
        """Plays to the end, and gives the analyser's record of each frame."""
        wanted = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.ELEMENT
        self.pipeline.set_state(Gst.State.PLAYING)
        try:
            while True:
                message = self.pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, wanted)
                if not message:
                    continue
                if message.type == Gst.MessageType.EOS:
                    return
                if message.type == Gst.MessageType.ELEMENT:
                    if message.get_structure().get_name().startswith("keen"):
                        yield message.get_structure()
                    continue
                text = re.sub(r'"/dev/fd/\d+"', "the input", message.parse_error()[0].message)
                sys.exit(text + ("; see --damaged" if "is damaged" in text else ""))
        finally:
            self.pipeline.set_state(Gst.State.NULL)


def kind_of(caps: Gst.Caps) -> str:
    return str(caps.to_string().partition(",")[0])


def convert(job: str, source: str, target: str, allow_damage: bool) -> None:
    conversion = Conversion(job, source, target, allow_damage)
    frames = with_faces = 0
    for record in conversion.records():
        frames += 1
        with_faces += record.has_field("objects") and record.get_array("objects")[1].n_values > 0
    if lost := [kind for kind in conversion.undecodable if kind.startswith("audio/")]:
        sys.exit(f"there is no decoder for the audio, {lost[0]}")
    if frames < 2:
        sys.exit("the input has no video that can be decoded")
    if job == "anonymise" and with_faces == 0:
        sys.exit("no face was found, so nothing was anonymised and no file is written")
    print(f"{frames} frames" + ("" if job == "tracks" else f", with faces found in {with_faces}"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("source")
    parser.add_argument("target", type=pathlib.Path)
    parser.add_argument("--damaged", action="store_true", help="convert what decodes of a damaged video")
    given = parser.parse_args()
    if given.target.exists() and given.target.samefile(given.source):
        sys.exit("the output would replace the input")
    if not given.target.parent.is_dir():
        sys.exit(f"there is no folder {given.target.parent}")
    Gst.init(None)
    for factory in Gst.ElementFactory.list_get_elements(Gst.ELEMENT_FACTORY_TYPE_DEMUXER, Gst.Rank.MARGINAL):
        if "Adaptive" in factory.get_metadata("klass"):
            factory.set_rank(Gst.Rank.NONE)  # they fetch what a playlist names
    # The file appears only once it is whole.
    with tempfile.TemporaryDirectory(dir=given.target.parent) as folder:
        with open(given.source, "rb") as source, open(f"{folder}/out", "wb") as target:
            with source if source.seekable() else open(f"{folder}/in", "w+b") as readable:
                if readable is not source:  # a pipe, which two readers cannot share
                    shutil.copyfileobj(source, readable)
                    readable.flush()
                # GObject strings must be UTF-8, which names need not be.
                names = f"/dev/fd/{readable.fileno()}", f"/dev/fd/{target.fileno()}"
                convert(given.job, *names, given.damaged)
        os.replace(f"{folder}/out", given.target)


if __name__ == "__main__":
    try:
        main()
    except (GLib.Error, OSError) as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
