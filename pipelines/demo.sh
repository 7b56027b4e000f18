#!/usr/bin/env bash
# Builds gst-keen, inspects FILE or a generated panel, prints the defects and writes marked pictures
# to the current folder. FILE may be a picture, a video, a folder or a quoted glob.
# With no FILE, it then teaches a generated part and inspects a faulty one.
#
#   pipelines/demo.sh [FILE]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if (($# > 1)) || [[ ${1:-} == -h || ${1:-} == --help ]]; then
  sed -n '2,6s/^# \?//p' "$0" >&2
  exit 2
fi

# Away from the source tree, the plugins are the installed ones.
if [[ -f $here/../gst/plugin.cpp ]]; then
  "$here/../scripts/build.sh" >&2
  GST_PLUGIN_PATH=$(cd "$here/.." && realpath "${KEEN_BUILD:-build}")/gst${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
  export GST_PLUGIN_PATH
fi

# shellcheck source=pipelines/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
if (($#)); then
  gst-inspect-1.0 keensrc &>/dev/null || { echo "No file can be read: gst-keen was built without FFmpeg." >&2 && exit 1; }
  source=(keensrc "$(location "$1")")
else
  source=(keenpanelsrc num-buffers=1 angle=8 defects=5 strength=16 seed=11 ! "video/x-raw,width=900,height=420")
fi

gst-launch-1.0 -q "${source[@]}" ! keeninspect ! keenreport location=defects.jsonl \
  ! videoconvert ! video/x-raw,format=RGB ! keenoverlay ! pngenc ! multifilesink location=marked%d.png
"$here/summarise.py" defects.jsonl
echo "Wrote defects.jsonl, and a picture a frame from marked0.png on."
(($# == 0)) || exit 0

part=(keenpanelsrc casting=true strength=20)
size=video/x-raw,width=720,height=480
echo
echo "Teaching from 30 good castings, which differ in shape and lie at any angle, and then inspecting a dented one:"
gst-launch-1.0 -q "${part[@]}" defects=0 num-buffers=30 ! $size ! keeninspect teach=-1 recipe=part.recipe ! fakesink
gst-launch-1.0 -q "${part[@]}" defects=2 seed=2 num-buffers=1 ! $size ! keeninspect recipe=part.recipe heat-map=true \
  ! keenreport location=part.jsonl \
  ! videoconvert ! video/x-raw,format=RGB ! keenoverlay ! pngenc ! filesink location=part-marked.png
"$here/summarise.py" part.jsonl
echo "Wrote part.recipe, part.jsonl, and part-marked.png with the heat map."
