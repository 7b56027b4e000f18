#!/usr/bin/env bash
# Runs a command in a Debian 13 root, which has GStreamer 1.26. It needs root. The root is made in
# build-debian13/ on first use, and the checkout lies at /src in it. MIRROR names another Debian mirror.
#
#   scripts/debian13.sh tests/run.sh
set -euo pipefail
cd "$(dirname "$0")/.."
if (($# == 0)) || [[ $1 == -h || $1 == --help ]]; then
  sed -n '2,5s/^# \?//p' "$0" >&2
  exit 2
fi
root=$PWD/build-debian13/root

if [[ ! -d $root/src ]]; then
  scripts/install-packages.sh debian13
  mkdir -p "$root"
  debootstrap --variant=minbase trixie "$root" ${MIRROR:+"$MIRROR"} >&2
  mkdir "$root/src"
fi
cp /etc/hosts /etc/resolv.conf "$root/etc"
# A network's own certificates must hold in the root too.
if [[ -d /usr/local/share/ca-certificates ]]; then cp -RL /usr/local/share/ca-certificates "$root/usr/local/share"; fi

# The mounts end with the command, so removing the root never reaches the checkout.
# shellcheck disable=SC2016
exec unshare --mount sh -euc 'root=$1 && shift
  mount --bind . "$root/src"
  for folder in dev proc; do mount --rbind "/$folder" "$root/$folder"; done
  exec chroot "$root" env -C /src KEEN_BUILD=build-debian13/build "$@"' sh "$root" "$@"
