#!/usr/bin/python3
"""Prints what the plugins on the path offer to users, a fact a line.

released.txt is this output for the last release. To add a release, merge its output into that file.
"""

import csv
import enum
import hashlib
import json
import pathlib
import re
import tempfile
import warnings

import gi
import numpy as np
from keen.pipeline import copy_of

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, GObject, Gst, GstVideo  # noqa: E402

Gst.init(None)

FILTERS = [
    "keenpitch pitch-x=5.3",
    "keenpitch pitch-x=7 pitch-y=4.25 roi-x=3 roi-y=5 roi-width=61",
    "keenmedian size=3",
    "keenmedian size=9 chroma=keep",
    "keenmedian size=15 roi-y=7 roi-height=20",
    "keenconvolve preset=emboss",
    "keenconvolve preset=sobel-x absolute=true offset=3",
    'keenconvolve kernel="1 2 1; 2 4 2; 1 2 1"',
    'keenconvolve kernel="1 0 2 -1; 3 1 0 1; 0 5 1 2" divisor=16',
    "keenblur",
    "keenblur sigma=3.5",
    "keenblur type=box size=21",
]
FORMATS = ["GRAY8", "GRAY16_LE", "GRAY16_BE", "I420", "NV12", "P010_10LE", "Y444_10LE", "RGB", "ARGB"]
PANEL = "keenpanelsrc num-buffers=2 strength=20 seed=7 ! video/x-raw,width=400,height=304 ! "
PARTS = "keenpanelsrc num-buffers=2 part=true defects=0 ! video/x-raw,width=400,height=304 ! "
RINGS = "videotestsrc pattern=zone-plate kx2=20 ky2=20 horizontal-speed=2 num-buffers=3 ! "
# One stump, which takes any window that is darker on the left.
CASCADE = """<opencv_storage><cascade><stageType>BOOST</stageType><featureType>HAAR</featureType>
<height>8</height><width>8</width><stages><_><stageThreshold>0</stageThreshold><weakClassifiers><_>
<internalNodes>0 -1 0 0.5</internalNodes><leafValues>-1 1</leafValues></_></weakClassifiers></_></stages>
<features><_><rects><_>0 0 8 8 -1</_><_>4 0 4 8 2</_></rects></_></features></cascade></opencv_storage>"""


def property_facts(element):
    for spec in element.list_properties():
        if not spec.owner_type.name.startswith("Keen"):
            continue
        name = f"property {spec.name}"
        yield f"{name} is a {spec.value_type.name}"
        if spec.flags & GObject.ParamFlags.READABLE:
            yield f"{name} is readable"
        if not spec.flags & GObject.ParamFlags.WRITABLE:
            continue
        yield f"{name} is writable"
        if spec.flags & Gst.PARAM_MUTABLE_PLAYING:
            yield f"{name} may change while playing"
        default = element.get_property(spec.name)
        yield f"{name} has the default {getattr(default, 'value_nick', default)!r}"
        if hasattr(spec, "minimum"):
            yield f"{name} ranges from {spec.minimum} to {spec.maximum}"
        if spec.value_type.is_a(GObject.TYPE_ENUM):
            # From PyGObject 3.52 on, it is one of Python's own enums.
            kind = type(default)
            for value in kind if issubclass(kind, enum.Enum) else kind.__enum_values__.values():
                yield f"{name} has the value {int(value)} {value.value_nick}"


def pad_facts(factory):
    for template in factory.get_static_pad_templates():
        for caps in template.get_caps().to_string().split("; "):
            kind, _, fields = re.sub(r"=\(\w+\)", "=", caps).partition(", ")
            name = f"pad {template.name_template} takes {kind}"
            yield name
            for field, value in re.findall(r"([\w-]+)=(\{.*?\}|\[.*?\]|[^,]*)", fields):
                for one in value.strip("{ }").split(", ") if value[0] == "{" else [value]:
                    yield f"{name} with {field}={one}"


def element_facts():
    for plugin in ("keen", "keenav", "keenline"):
        for factory in Gst.Registry.get().get_feature_list_by_plugin(plugin):
            element = factory.create()
            facts = [f"is in the plugin {plugin}", *property_facts(element), *pad_facts(factory)]
            yield from (f"{factory.get_name()} {fact}" for fact in facts)


def field_facts(structure, path=""):
    """The name and type of every field, however deep."""
    structure = copy_of(structure)
    path += structure.get_name()
    for name in map(structure.nth_field_name, range(structure.n_fields())):
        kind = structure.get_field_type(name).name
        yield f"{path} has {name}, a {kind}"
        if kind == "GstStructure":
            yield from field_facts(structure.get_value(name), f"{path}/{name}/")
        if kind in ("GstValueArray", "GstValueList"):
            items = (structure.get_array if kind == "GstValueArray" else structure.get_list)(name)[1]
            for index in range(min(items.n_values, 8)) if name != "lattice" else []:
                with warnings.catch_warnings(action="ignore"):  # deprecated, but Python has no other way
                    item = items.get_nth(index)
                yield from field_facts(item, f"{path}/{name}/")


def key_facts(value, path):
    if isinstance(value, dict):
        for key, part in value.items():
            yield from key_facts(part, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path} is a list"
        for part in value:
            yield from key_facts(part, f"{path}[]")
    elif value is not None:
        yield f"{path} is a {type(value).__name__}"


def play(line, watch=None, frames=()):
    """Runs a line to its end. Returns the pipeline, its element messages and the frames that came out."""
    pipeline = Gst.parse_launch(f"{line} ! appsink name=out sync=false wait-on-eos=false")
    sink = pipeline.get_by_name("out")
    if watch:
        sink.sinkpads[0].add_probe(Gst.PadProbeType.DATA_DOWNSTREAM, lambda _, info: watch(info) or 1)
    pipeline.set_state(Gst.State.PLAYING)
    for frame in frames:
        pipeline.get_by_name("in").emit("push-buffer", frame)
    if frames:
        pipeline.get_by_name("in").emit("end-of-stream")
    messages = []
    kinds = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
    while (message := pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, kinds)).type & (
        Gst.MessageType.ELEMENT
    ):
        messages.append(copy_of(message.get_structure()))
    failure = message.parse_error()[0].message if message.type == Gst.MessageType.ERROR else None
    samples = [] if failure else list(iter(lambda: sink.emit("try-pull-sample", 0), None))
    outputs = [sample.get_buffer().extract_dup(0, sample.get_buffer().get_size()) for sample in samples]
    pipeline.set_state(Gst.State.NULL)
    if failure:
        raise RuntimeError(failure)
    return pipeline, messages, outputs


def stream_facts(line, folder, frames=()):
    """Of metas, events, messages, structured properties and both kinds of report."""
    facts = set()

    def watch(info):
        if not info.type & Gst.PadProbeType.BUFFER:
            if (event := info.get_event()).has_name("KeenResults"):
                facts.update(field_facts(event.get_structure(), "event "))
            return
        buffer = info.get_buffer()
        for name in ("KeenResults", "KeenSource"):
            if meta := buffer.get_custom_meta(name):
                facts.update(field_facts(meta.get_structure(), "meta "))
        if region := GstVideo.buffer_get_video_region_of_interest_meta_id(buffer, 1):
            label = GLib.quark_to_string(region.roi_type)
            for name in ("defect", "object"):
                if details := region.get_param(name):
                    facts.update(field_facts(details, f"region of type {label}: "))

    reports = f"keenreport location={folder}/json totals=true ! keenreport location={folder}/csv format=csv"
    pipeline, messages, _ = play(f"{line} ! {reports}", watch, frames)
    for message in messages:
        facts.update(field_facts(message, "message "))
    for element in pipeline.children:
        for spec in element.list_properties():
            if spec.owner_type.name.startswith("Keen") and spec.value_type.name == "GstStructure":
                path = f"{element.get_factory().get_name()} property {spec.name}: "
                facts.update(field_facts(element.get_property(spec.name), path))
    for text in (folder / "json").read_text().splitlines():
        facts.update(key_facts(json.loads(text), "JSON "))
    table = csv.DictReader((folder / "csv").read_text().splitlines())
    facts.update(f"CSV column {index:02} is {name}" for index, name in enumerate(table.fieldnames))
    for row in table:
        facts.update(f"a CSV row of kind '{row['kind']}' fills {name}" for name in row if row[name])
    return facts


def noise(count, seed=1):
    """Bytes that depend on no library's generator."""
    return np.frombuffer(hashlib.shake_128(bytes([seed])).digest(count), np.uint8)


def source_of(layout, width, height):
    return f"appsrc name=in caps=video/x-raw,format={layout},width={width},height={height},framerate=0/1 ! "


def result_facts(folder):
    (folder / "cascade.xml").write_text(CASCADE)
    measured = f"heat-map=true pixel-size=0.1 crop-location={folder}/crops"
    (folder / "a.png").write_bytes(play(PANEL + "pngenc")[2][0])
    for line in [
        f"{PANEL.replace('!', 'name=panel !', 1)} keeninspect name=a {measured} ! keenblur regions=defect",
        f"keensrc location={folder}/a.png ! keeninspect name=a ! keeninspect name=b threshold=500",
        f"{RINGS} keentrack name=track post-messages=true levels=2 ! keenmedian ! keendiffuse iterations=1",
        f"{RINGS} keencascade name=cascade min-neighbors=0 profile={folder}/cascade.xml ! keenconvolve",
        f"{PARTS} keeninspect name=a teach=1 method=template recipe={folder}/part.recipe",
        f"{PARTS.replace('defects=0', 'strength=25')} keeninspect name=a recipe={folder}/part.recipe",
        f'{PARTS} keenfollow name=follow box="60 40 80 60" post-messages=true ! keenstabilize',
        f"{RINGS} keencascade name=cascade min-neighbors=0 profile={folder}/cascade.xml turns=20",
        f"{PANEL} keeninspect name=a ! keenfollow name=follow from=defect",
        "videotestsrc is-live=true pattern=black num-buffers=1 ! keeninspect name=a ! keenpitch pitch-x=2",
    ]:
        yield from stream_facts(line, folder)

    first, second = play(PANEL + "identity")[2]
    other = play(PANEL.replace("seed=7", "pitch-x=11 pitch-y=13 angle=20") + "identity")[2][0]
    source = source_of("GRAY8", 400, 304)
    for settings, pictures in [
        ("relearn=auto", (first, other)),
        ("relearn=never", (first, other)),
        ("line-scan=true span-lines=128", (first, second)),
    ]:
        frames = [Gst.Buffer.new_wrapped(picture) for picture in pictures]
        frames[1].set_flags(Gst.BufferFlags.DISCONT)
        yield from stream_facts(f"{source} keeninspect name=a {settings}", folder, frames)


def filter_facts():
    width, height = 88, 36  # no format pads such rows
    pixel_bytes = {"GRAY8": 1, "I420": 1.5, "NV12": 1.5, "P010_10LE": 3, "Y444_10LE": 6, "RGB": 3, "ARGB": 4}
    for layout in FORMATS:
        samples = noise(int(width * height * pixel_bytes.get(layout, 2)))
        if "_10LE" in layout:
            samples = samples.view("<u2") & (0xFFC0 if layout == "P010_10LE" else 0x3FF)
        for line in FILTERS:
            frames = [Gst.Buffer.new_wrapped(samples.tobytes())]
            [output] = play(source_of(layout, width, height) + line, frames=frames)[2]
            yield f"{line} on {layout} gives {hashlib.sha256(output).hexdigest()[:24]}"


def diffused():
    """Eight small frames through keendiffuse, whose back ends agree only within a level."""
    frames = [Gst.Buffer.new_wrapped((noise(96, seed) // 4 + 9 * seed).tobytes()) for seed in range(8)]
    line = source_of("GRAY8", 12, 8) + "keendiffuse contrast=12 iterations=4"
    return np.frombuffer(b"".join(play(line, frames=frames)[2]), np.uint8)


def all_facts():
    with tempfile.TemporaryDirectory() as folder:
        return {*element_facts(), *result_facts(pathlib.Path(folder)), *filter_facts()}


if __name__ == "__main__":
    print("\n".join(sorted(all_facts())))
