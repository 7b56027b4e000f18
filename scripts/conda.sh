#!/usr/bin/env bash
# Runs a command with conda-forge's current compiler, GStreamer, FFmpeg and Python, for a system whose own are
# too old. It needs micromamba. The environment is made in build-conda/ on first use, and the build goes there.
#
#   scripts/conda.sh scripts/build.sh
#   scripts/conda.sh python -m keen --help
#   scripts/conda.sh tests/run.sh -Dpeers=false
set -euo pipefail
if (($# == 0)) || [[ $1 == -h || $1 == --help ]]; then
  sed -n '2,7s/^# \?//p' "$0" >&2
  exit 2
fi
command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2 && exit 1; }
root=$(cd "$(dirname "$0")/.." && pwd)
prefix=$root/build-conda/environment

# Left to itself, the solver takes a very old gst-plugins-good. gst-libav would hold FFmpeg back.
packages=(cxx-compiler meson ninja pkg-config gstreamer gst-plugins-base 'gst-plugins-good>=1.22' gst-plugins-bad
  gst-plugins-ugly ffmpeg libhwy tbb-devel cairo pugixml nlohmann_json libpng libtiff libexif zlib eigen
  dlpack tomlplusplus libonnx glib expat xorg-xorgproto
  pip pygobject numpy pillow tqdm aiohttp paho-mqtt prometheus_client tomlkit
  gtest gmock pytest scipy tifffile mrcfile selenium jsonschema)
if [[ ! -f $prefix/complete ]]; then
  "$root/scripts/install-packages.sh" conda
  echo "Installing into $prefix: ${packages[*]}" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
  touch "$prefix/complete"
fi

# conda-forge lacks KissFFT. The system's is copied, as its folders would also bring the system's other libraries.
if [[ ! -f $prefix/lib/pkgconfig/kissfft-float.pc ]]; then
  description=$(find /usr/lib* /usr/local/lib* -maxdepth 3 -name kissfft-float.pc -print -quit)
  [[ $description ]] || { echo "Install KissFFT first, with its headers, for floats." >&2 && exit 1; }
  ask() { "$prefix/bin/pkg-config" --dont-define-prefix --variable="$1" "$description"; }
  cp -R "$(ask includedir)/kissfft" "$prefix/include"
  cp -P "$(ask libdir)"/libkissfft-float.* "$prefix/lib"
  sed "s|^libdir=.*|libdir=$prefix/lib|; s|^includedir=.*|includedir=$prefix/include|" "$description" \
    >"$prefix/lib/pkgconfig/kissfft-float.pc"
fi

export KEEN_BUILD=build-conda/build KEEN_PACKAGES=none KEEN_PYTHON=$prefix/bin/python3
export GST_PLUGIN_PATH=$root/$KEEN_BUILD/gst GST_REGISTRY=$root/build-conda/registry.bin PYTHONPATH=$root/python
exec micromamba run --prefix "$prefix" "$@"
