#!/usr/bin/python3
"""Turns a video into an MP4 file that keeps its sound.

    video.py faces IN OUT.mp4       marks faces
    video.py anonymise IN OUT.mp4   blurs them. Watch the result: a face that is turned or tilted is missed.
    video.py tracks IN OUT.mp4      shows tracks

It needs Debian's python3-gi, gir1.2-gstreamer-1.0, gstreamer1.0-libav and gstreamer1.0-plugins-ugly.
"""

import argparse
import os
import pathlib
import sys
import tempfile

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
SOUND = (
    "queue max-size-time=0 max-size-buffers=0 ! audioconvert ! audioresample ! "
    "audio/x-raw,rate=[1,48000] ! avenc_aac"
)


def check_whole(source: str) -> None:
    """decodebin passes over damage, and ends early in silence. keensrc does neither."""
    pipeline = Gst.parse_launch(f"keensrc location={source} ! fakesink")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        ending = Gst.MessageType.EOS | Gst.MessageType.ERROR
        while not (message := pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, ending)):
            pass
    finally:
        pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message.replace(f'"{source}"', "the input") + "; see --damaged")


def convert(job: str, source: str, target: str) -> None:
    pipeline = Gst.parse_launch(
        "filesrc name=in ! decodebin name=decoder  mp4mux name=mux ! filesink name=out"
    )
    pipeline.get_by_name("in").set_property("location", source)
    pipeline.get_by_name("out").set_property("location", target)
    mux = pipeline.get_by_name("mux")
    mux.set_tag_merge_mode(Gst.TagMergeMode.KEEP_ALL)  # no place, date or name is carried over
    videos = [Gst.parse_bin_from_description(f"{UPRIGHT} ! {JOBS[job]} ! {ENCODE}", True)]
    Gst.parse_bin_from_description(SOUND, True)  # so that a missing encoder is reported now

    def take_all_sound_and_the_first_video(_: Gst.Element, pad: Gst.Pad) -> None:
        kind = pad.query_caps(None).to_string().partition("/")[0]
        if kind == "audio" or (kind == "video" and videos):
            branch = videos.pop() if kind == "video" else Gst.parse_bin_from_description(SOUND, True)
            pipeline.add(branch)
            branch.get_static_pad("src").link(mux.request_pad_simple(f"{kind}_%u"))
            branch.sync_state_with_parent()
            pad.link(branch.get_static_pad("sink"))

    unknown: list[str] = []
    decoder = pipeline.get_by_name("decoder")
    decoder.connect("pad-added", take_all_sound_and_the_first_video)
    decoder.connect("unknown-type", lambda _, __, caps: unknown.append(caps.to_string().partition(",")[0]))
    frames = with_faces = 0
    pipeline.set_state(Gst.State.PLAYING)
    try:
        wanted = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.ELEMENT
        while not (message := pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 10, wanted)) or (
            message.type == Gst.MessageType.ELEMENT
        ):
            if message and (record := message.get_structure()).get_name().startswith("keen"):
                frames += 1
                with_faces += record.has_field("objects") and record.get_array("objects")[1].n_values > 0
    finally:
        pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)
    if lost := [kind for kind in unknown if kind.startswith("audio/")]:
        sys.exit(f"there is no decoder for the sound, {lost[0]}")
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
        # GObject strings must be UTF-8, which names need not be.
        with open(given.source, "rb") as source, open(f"{folder}/out", "wb") as target:
            if source.seekable() and not given.damaged:
                check_whole(f"/dev/fd/{source.fileno()}")
            convert(given.job, f"/dev/fd/{source.fileno()}", f"/dev/fd/{target.fileno()}")
        os.replace(f"{folder}/out", given.target)


if __name__ == "__main__":
    try:
        main()
    except (GLib.Error, OSError) as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
