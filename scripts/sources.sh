#!/usr/bin/env bash
# For Meson: lists the files under ROOT that match a pattern, such as 'kernels/*.cpp'.
#
#   scripts/sources.sh ROOT PATTERN...
set -euo pipefail
cd "$1"
for pattern in "${@:2}"; do
  # Names count from the pattern's first folder, whose meson.build asks for them.
  find "${pattern%%/*}" -type f -path "$pattern" -printf '%P\n' | LC_ALL=C sort
done
