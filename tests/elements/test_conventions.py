"""GStreamer's habits: logs, control bindings and descriptions."""

import enum
import os
import re

import gi
import pytest
from support import Gst, launch, pixels

gi.require_version("GstController", "1.0")
from gi.repository import GObject, GstController  # noqa: E402

FACTORIES = sum(map(Gst.Registry.get().get_feature_list_by_plugin, ("keen", "keenav", "keenline")), [])


@pytest.mark.parametrize("factory", FACTORIES, ids=lambda factory: factory.get_name())
def test_an_element_has_a_category_controllable_numbers_and_described_choices(factory):
    element = factory.create()
    assert factory.get_name() in [category.get_name() for category in Gst.debug_get_all_categories()]
    for spec in element.list_properties():
        if not spec.owner_type.name.startswith("Keen"):
            continue
        controllable = hasattr(spec, "minimum") and bool(spec.flags & Gst.PARAM_MUTABLE_PLAYING)
        assert bool(spec.flags & Gst.PARAM_CONTROLLABLE) == controllable, spec.name
        if spec.value_type.is_a(GObject.TYPE_ENUM):
            kind = type(element.get_property(spec.name))
            values = kind if issubclass(kind, enum.Enum) else kind.__enum_values__.values()
            assert all(" " in value.value_name for value in values)


@pytest.mark.parametrize(
    "line, name, values, brightest",
    [
        ("videotestsrc pattern=black {} ! keenconvolve name=e", "offset", (0, 60), [0, 20, 40, 60]),
        ("keenpanelsrc name=e pitch-x=0 pitch-y=0 defects=0 {}", "noise", (0, 30), None),
    ],
)
def test_a_control_binding_sets_a_value_for_each_frame(line, name, values, brightest):
    source = "num-buffers=4 ! video/x-raw,format=GRAY8,width=64,height=64,framerate=10/1"
    pipeline = Gst.parse_launch(line.format(source) + " ! appsink name=out sync=false")
    ramp = GstController.InterpolationControlSource(mode=GstController.InterpolationMode.LINEAR)
    ramp.set(0, values[0])
    ramp.set(3 * Gst.SECOND // 10, values[1])
    element = pipeline.get_by_name("e")
    element.add_control_binding(GstController.DirectControlBinding.new_absolute(element, name, ramp))
    pipeline.set_state(Gst.State.PLAYING)
    sink = pipeline.get_by_name("out")
    frames = [pixels(sample) for sample in iter(lambda: sink.emit("pull-sample"), None)]
    pipeline.set_state(Gst.State.NULL)
    if brightest:
        assert [frame.max() - frames[0].max() for frame in frames] == brightest
    else:
        assert [frame.std() for frame in frames] == pytest.approx([0, 10, 20, 30], abs=1.5)


def test_each_element_logs_its_own_decisions():
    environment = {**os.environ, "GST_DEBUG": "keeninspect:5", "GST_DEBUG_NO_COLOR": "1"}
    line = "keenpanelsrc num-buffers=3 ! keenmedian ! keeninspect backend=cpu ! fakesink"
    log = launch(line, env=environment, check=True).stderr
    for decision in [
        "format in: video/x-raw",
        "pool offered upstream: KeenBufferPool",
        "back end: .* because the backend property says so",
        'relearning, because no pattern is known yet; the lattice is "24',
    ]:
        assert len(re.findall(f"<keeninspect0> {decision}", log)) == 1, log
    assert "keenmedian" not in log
