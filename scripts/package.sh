#!/usr/bin/env bash
# Builds gst-keen and makes a Debian package of it in build-package/, with code for every GPU. Arguments go to
# Meson. KEEN_BUILD names another build folder; one that exists keeps its options.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages.sh package
export KEEN_BUILD=${KEEN_BUILD:-build-package}
[[ -f $KEEN_BUILD/build.ninja ]] || set -- -Dgpu_architectures=all "$@"
scripts/build.sh "$@" >&2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
root=$work/debian/gst-keen
plugins=$root$(pkg-config --variable=pluginsdir gstreamer-1.0)
manual=$root/usr/share/doc/gst-keen
module=$root/usr/lib/python3/dist-packages/keen
install -D -s -m 644 -t "$plugins" "$KEEN_BUILD"/gst/libgstkeen*.so
find README.md CHANGELOG.md docs -type f -exec install -D -m 644 {} "$manual/{}" \;
if [[ -f $KEEN_BUILD/python/_native.abi3.so ]]; then
  (cd python && find keen -type f ! -name '*.pyc' -exec install -D -m 644 {} "$module/../{}" \;)
  install -s -m 644 -t "$module" "$KEEN_BUILD/python/_native.abi3.so"
  install -D python/command "$root/usr/bin/keen"
  install -D -m 644 -t "$root/usr/lib/systemd/system" python/keen-station@.service
fi
mkdir -p "$KEEN_BUILD/models"
(cd "$KEEN_BUILD" && find models -type f ! -name '*.partial' -exec install -D -m 644 {} "$root/usr/share/gst-keen/{}" \;)
install -m 644 COPYING "$manual/copyright"
find pipelines -maxdepth 1 -type f -exec install -D -t "$manual/pipelines" {} +

version=$(meson introspect --projectinfo "$KEEN_BUILD" |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["version"])')
architecture=$(dpkg --print-architecture)
touch "$work/debian/control"
libraries=$(cd "$work" && find "$root" -name '*.so' -exec dpkg-shlibdeps -O {} +)
mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<CONTROL
Package: gst-keen
Version: $version
Architecture: $architecture
Maintainer: The gst-keen developers
Section: video
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, gstreamer1.0-tools, gstreamer1.0-plugins-base,
 gstreamer1.0-plugins-good, fonts-dejavu-core, opencv-data, python3 (>= 3.11), python3-gi,
 python3-numpy, python3-pil, python3-tqdm, gir1.2-gstreamer-1.0, python3-aiohttp,
 python3-paho-mqtt, python3-prometheus-client, python3-tomlkit
Recommends: ffmpeg, gstreamer1.0-plugins-ugly
Suggests: aravis-tools-cli
Description: GStreamer elements for inspection, filtering, tracking and detection
 Pitch inspection of periodic material, median, convolution and blur, KLT
 tracking, cascade detection and 3-D diffusion, on SIMD and CUDA. The GPU
 needs only NVIDIA's driver.
CONTROL
# Python leaves its caches among the module's files, where dpkg would not remove them.
cat >"$root/DEBIAN/prerm" <<'SCRIPT'
#!/bin/sh
py3clean -p gst-keen
SCRIPT
chmod +x "$root/DEBIAN/prerm"
package=$(realpath "$KEEN_BUILD")/gst-keen_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
