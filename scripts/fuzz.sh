#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer, from generated seeds. A finding is written to build-fuzz/; once it is
# mended, add it to the parser's tests.
#
#   scripts/fuzz.sh [SECONDS_EACH [PARSER...]]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-60}
shift || true
(($#)) || set -- cascade onnx weights mrc recipe job kernel lattice
scripts/install-packages.sh build test fuzz
[[ -f build-fuzz/build.ninja ]] || CXX=clang++ meson setup build-fuzz -Db_sanitize=address,undefined -Db_lundef=false \
  -Dcuda=disabled -Dtests=true -Doptimization=1 -Dcpp_args="-g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all"
ninja -C build-fuzz tests/fuzz-parsers
export G_SLICE=always-malloc LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0
for parser in "$@"; do
  mkdir -p "build-fuzz/corpus/$parser"
  # Jobs go through GLib, whose leaks can be told from ours only with whole stacks.
  export ASAN_OPTIONS=fast_unwind_on_malloc=1
  [[ $parser != job ]] || ASAN_OPTIONS=fast_unwind_on_malloc=0
  KEEN_FUZZ=$parser build-fuzz/tests/fuzz-parsers "build-fuzz/corpus/$parser" -max_total_time="$seconds" -timeout=10 \
    -artifact_prefix="build-fuzz/$parser-"
done
