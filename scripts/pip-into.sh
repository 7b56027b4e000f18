#!/usr/bin/env bash
# Installs from PyPI into a folder, unless that is there: for what the set-up needs and Debian lacks.
# With no network it gives up within seconds. KEEN_PYTHON names another Python than the system's.
#
#   scripts/pip-into.sh FOLDER PIP-ARGUMENTS...
set -euo pipefail
folder=$1 && shift
[[ ! -d $folder ]] || exit 0
echo "Installing ${*: -1} from PyPI into $folder" >&2
rm -rf "$folder.partial"
PIP_ROOT_USER_ACTION=ignore "${KEEN_PYTHON:-/usr/bin/python3}" -m pip install --quiet --disable-pip-version-check \
  --no-warn-conflicts --retries 1 --timeout 10 --target "$folder.partial" "$@" >&2
mv "$folder.partial" "$folder"
