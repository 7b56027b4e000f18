#!/usr/bin/env bash
# Denoises an MRC volume, and shows its progress. After Ctrl-C or an error, OUT is as it was.
#
#   pipelines/denoise.sh IN.mrc OUT.mrc [PROPERTY=VALUE...]
#   pipelines/denoise.sh tomogram.mrc smooth.mrc mode=hybrid rho=2 iterations=60
set -euo pipefail
if (($# < 2)); then
  sed -n '2,5s/^# \?//p' "$0" >&2
  exit 2
fi

# shellcheck source=pipelines/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
check_settings keendiffuse "${@:3}"

LC_ALL=C.UTF-8 gst-launch-1.0 --no-position keenmrcsrc "$(location "$1")" ! keendiffuse "${@:3}" \
  ! keenmrcsink "$(location "$2")" | sed -un 's/^Progress: (diffuse) //p; s/^Interrupt.*/Stopped./p; /^Stopped/q130'
echo "Wrote $2"
