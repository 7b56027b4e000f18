#!/usr/bin/env bash
# Prints the folder of the CUDA toolkit that the given nvcc belongs to. It may be a link or a wrapper.
set -euo pipefail
top=$("$@" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p' | tail -n 1)
realpath "${top:-/usr}"
