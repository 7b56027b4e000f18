#!/usr/bin/env bash
# Installs what is missing, fetches the pretrained weights into build/models/, and builds the plugins into
# build/gst/. Arguments go to Meson: -Dcuda=disabled. KEEN_BUILD names another build folder, and
# KEEN_PYTHON another Python than the system's.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${KEEN_BUILD:-build}

scripts/install-packages.sh build
if [[ ! -f $build/build.ninja ]]; then
  meson setup "$build" ${KEEN_PYTHON:+"-Dpython_program=$KEEN_PYTHON"} "$@"
elif (($#)); then
  meson setup --reconfigure "$build" "$@"
fi
"${KEEN_PYTHON:-/usr/bin/python3}" -B scripts/fetch-models.py "$build"
ninja -C "$build"
