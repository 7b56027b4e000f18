#!/usr/bin/env bash
# Installs the Debian packages that are missing for the named jobs: build, test, lint, package, fuzz, arm,
# debian13.
set -euo pipefail

declare -A packages=(
  [build]="g++ meson ninja-build pkg-config libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
    gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good libhwy-dev libtbb-dev
    nlohmann-json3-dev libkissfft-dev libcairo2-dev libpng-dev fonts-dejavu-core libavformat-dev libavcodec-dev
    libswscale-dev libtiff-dev libexif-dev libpugixml-dev zlib1g-dev opencv-data libeigen3-dev
    libtomlplusplus-dev libonnx-dev libprotobuf-dev libaravis-dev libusb-1.0-0-dev libmodbus-dev
    python3 python3-pip python3-dev libdlpack-dev libgirepository1.0-dev python3-numpy python3-gi
    gir1.2-gstreamer-1.0 python3-pil python3-tqdm python3-aiohttp python3-paho-mqtt python3-prometheus-client
    python3-tomlkit"
  [test]="libgtest-dev libgmock-dev libbenchmark-dev libopencv-imgproc-dev ffmpeg gstreamer1.0-libav
    python3-pytest python3-venv gir1.2-gst-plugins-base-1.0
    libopencv-objdetect-dev libopencv-video-dev python3-mrcfile python3-scipy python3-torch
    python3-tifffile libtiff-tools gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-ugly mosquitto mosquitto-clients
    python3-pymodbus python3-serial-asyncio chromium chromium-driver python3-selenium python3-jsonschema"
  [package]="dpkg-dev"
  [debian13]="debootstrap"
  [arm]="g++-aarch64-linux-gnu qemu-user"
  [fuzz]="clang libclang-rt-dev"
  [lint]="git clang-format clang-tidy shellcheck flake8 mypy"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not a Debian system, so nothing is installed; $0 lists what is needed." >&2
  exit 0
fi

missing=()
for job in "$@"; do
  for package in ${packages[$job]}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || { echo "There is no sudo; install those as root and run this again." >&2; exit 1; }
  as_root=(sudo)
fi
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
