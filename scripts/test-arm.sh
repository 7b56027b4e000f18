#!/usr/bin/env bash
# Builds the kernels for AArch64, and runs their NEON tests under qemu-user. Arguments go to the tests.
# Debian's arm64 libraries are unpacked into build-arm/root, and not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages.sh build arm
root=$PWD/build-arm/root
libraries=$root/usr/lib/aarch64-linux-gnu

if [[ ! -d $libraries ]]; then
  mkdir -p "$root/lists/partial"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$root/lists"
    -o "Dir::Cache=$root" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  (cd "$root" && "${apt[@]}" download libhwy-dev libhwy1 libtbb-dev libtbb12 libkissfft-dev libkissfft-float131 \
    libpugixml-dev libpugixml1v5 zlib1g-dev zlib1g libgtest-dev libgmock-dev
    libeigen3-dev nlohmann-json3-dev)
  for package in "$root"/*.deb; do dpkg-deb --extract "$package" "$root"; done
  ln -sf "$(find "$root" -name libz.so.1)" "$libraries/libz.so"
fi

cat >"$root/cross.ini" <<CROSS
[binaries]
cpp = 'aarch64-linux-gnu-g++'
ar = 'aarch64-linux-gnu-ar'
pkgconfig = 'pkg-config'
[properties]
sys_root = '$root'
pkg_config_libdir = ['$libraries/pkgconfig', '$root/usr/share/pkgconfig']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'armv8'
endian = 'little'
CROSS
[[ -f build-arm/build.ninja ]] ||
  meson setup build-arm --cross-file "$root/cross.ini" -Dplugins=false -Dtests=true -Dcuda=disabled -Dwerror=true
ninja -C build-arm
# A Raspberry Pi 4 has no crypto extensions, and qemu has no CPU without them.
if aarch64-linux-gnu-objdump -d build-arm/tests/kernel-tests | grep -P '\t(aes|sha\d|pmull2?\tv\d+\.1q)'; then
  echo "Those instructions need the crypto extensions." >&2
  exit 1
fi
qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries:$root/lib/aarch64-linux-gnu" \
  build-arm/tests/kernel-tests --gtest_filter='*/neon:*/neondot' "$@"
