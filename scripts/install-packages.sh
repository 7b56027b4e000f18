#!/usr/bin/env bash
# Installs the Debian packages that are missing for the named jobs: build, test, lint, package, fuzz, arm,
# debian13, conda. It names them first. With KEEN_PACKAGES=none it installs nothing.
set -euo pipefail

declare -A packages=(
  [build]="g++ meson ninja-build pkg-config libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
    gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good libhwy-dev libtbb-dev
    nlohmann-json3-dev libkissfft-dev libcairo2-dev libpng-dev fonts-dejavu-core libavformat-dev libavcodec-dev
    libswscale-dev libtiff-dev libexif-dev libpugixml-dev zlib1g-dev opencv-data libeigen3-dev
    libtomlplusplus-dev libonnx-dev libprotobuf-dev libaravis-dev libusb-1.0-0-dev libmodbus-dev
    python3 python3-pip ca-certificates python3-dev libdlpack-dev libgirepository1.0-dev python3-numpy python3-gi
    gir1.2-gstreamer-1.0 python3-pil python3-tqdm python3-aiohttp python3-paho-mqtt python3-prometheus-client
    python3-tomlkit ffmpeg gstreamer1.0-plugins-ugly"
  [test]="libgtest-dev libgmock-dev libbenchmark-dev libopencv-imgproc-dev gstreamer1.0-libav
    python3-pytest python3-venv gir1.2-gst-plugins-base-1.0
    libopencv-objdetect-dev libopencv-video-dev python3-mrcfile python3-scipy python3-torch
    python3-tifffile libtiff-tools gir1.2-gst-rtsp-server-1.0 mosquitto mosquitto-clients
    python3-pymodbus python3-serial-asyncio chromium chromium-driver python3-selenium python3-jsonschema
    gir1.2-aravis-0.8 iproute2"
  [package]="dpkg-dev"
  [debian13]="debootstrap"
  [conda]="libkissfft-dev opencv-data fonts-dejavu-core"
  [arm]="g++-aarch64-linux-gnu qemu-user"
  [fuzz]="clang libclang-rt-dev"
  [lint]="git clang-format clang-tidy shellcheck flake8 mypy"
)

[[ ${KEEN_PACKAGES:-} != none ]] || exit 0
if ! command -v dpkg-query >/dev/null; then
  echo "This is not a Debian system, so nothing is installed; $0 lists what is needed." >&2
  exit 0
fi
jobs=" $* "

fail() { printf '%s\n' "$@" >&2 && exit 1; }
version_of() { LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9]\)/\1/p'; }
is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  ((EUID != 0)) || { "$@"; return; }
  command -v sudo >/dev/null || fail "There is no sudo. Install these as root, and run this again: ${missing[*]}"
  sudo "$@"
}

find_missing() {
  local job package wanted="" gstreamer
  for job in $jobs; do wanted+=" ${packages[$job]}"; done
  if [[ $jobs == *" build "* ]]; then
    gstreamer=$(dpkg-query -W -f '${Version}' libgstreamer1.0-dev 2>/dev/null) || true
    gstreamer=${gstreamer:-$(version_of libgstreamer1.0-dev)}
    if dpkg --compare-versions "$gstreamer" lt-nl 1.22; then
      fail "gst-keen needs GStreamer 1.22 or later, and this system has $gstreamer." \
        "Ubuntu 22.04 and JetPack 6 are too old; there, run scripts/conda.sh scripts/build.sh"
    fi
    # It has the headers of the analytics metas, which came with 1.24.
    if dpkg --compare-versions "$gstreamer" ge 1.24; then wanted+=" libgstreamer-plugins-bad1.0-dev"; fi
  fi
  missing=()
  for package in $wanted; do is_installed "$package" || missing+=("$package"); done
}

find_missing
((${#missing[@]})) || exit 0
echo "Some packages are missing, so apt's lists are updated." >&2
as_root apt-get update -qq >&2 || true
find_missing
echo "Installing ${missing[*]}" >&2
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
  fail "These could not be installed: ${missing[*]}" \
    "With no network, run scripts/package.sh on a connected machine with the same system. Copy the .deb that it" \
    "names into one folder here, with those of the packages that it depends on, and run: sudo apt install ./*.deb"
