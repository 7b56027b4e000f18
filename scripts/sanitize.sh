#!/usr/bin/env bash
# Runs the tests under a checker. Further arguments go to the element tests.
#
#   scripts/sanitize.sh address   AddressSanitizer and UBSan, in a build without CUDA
#   scripts/sanitize.sh thread    ThreadSanitizer, likewise
#   scripts/sanitize.sh leaks     GStreamer's leak tracer, on the build that tests/run.sh leaves
#   scripts/sanitize.sh gpu       compute-sanitizer, likewise
set -euo pipefail
cd "$(dirname "$0")/.."
checker=${1:-}
shift || true
unset GST_PLUGIN_PATH
build=build
# The plain tests restart a pipeline 1,000 times. A checker is slow, and shows a leak the first time.
export KEEN_TEST_CYCLES=${KEEN_TEST_CYCLES:-100}

build_with() {
  build=build-$checker
  scripts/install-packages.sh build test
  [[ ! -f $build/build.ninja ]] || again=--reconfigure
  meson setup ${again:+"$again"} "$build" -Db_sanitize="$1" -Db_lundef=false -Dcuda=disabled -Dpython=disabled \
    -Dtests=true -Doptimization=1 -Dcpp_args="-g1 -fno-sanitize-recover=all"
  scripts/fetch-models.py "$build"
  ninja -C "$build" gst/libgstkeenav.so tests/element-tests "${@:2}"
}

element_tests() {
  KEEN_TEST_KEENAV=$PWD/$build/gst/libgstkeenav.so "${runner[@]}" "$build/tests/element-tests" --gtest_brief=1 "$@"
}

runner=()
case $checker in
  address)
    build_with address,undefined tests/kernel-tests
    export G_SLICE=always-malloc LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0
    # The kernel tests take three times as long as the element tests, so they are cut up to keep each core busy.
    shards=12
    # The tests left out inspect hundreds of large frames, to judge quality.
    seq 0 $((shards - 1)) | xargs -P "$(nproc)" -I{} env GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX={} \
      "$build/tests/kernel-tests" --gtest_brief=1 --gtest_filter='-Panels.*:Castings.*:Pose.IsRight*:Tolerance.*:Pooling.*:*8k*' &
    kernel_tests=$!
    status=0
    element_tests "$@" || status=1
    wait $kernel_tests || status=1
    exit $status
    ;;
  thread)
    build_with thread
    export G_SLICE=always-malloc TSAN_OPTIONS=ignore_noninstrumented_modules=1:suppressions=$PWD/tests/support/races.supp
    runner=(setarch -R)
    element_tests --gtest_filter='*Survival*:Residency*' "$@"
    ;;
  leaks)
    log=$(mktemp)
    trap 'rm -f "$log"' EXIT
    status=0
    GST_TRACERS=leaks GST_DEBUG=GST_TRACER:7 GST_DEBUG_FILE=$log element_tests "$@" || status=$?
    grep -q 'object-alive.class' "$log" || { echo "The leak tracer did not start." >&2; exit 1; }
    if grep 'TRACE .*object-alive,' "$log"; then exit 1; fi
    exit "$status"
    ;;
  gpu)
    runner=(compute-sanitizer --error-exitcode 1)
    "${runner[@]}" build/tests/kernel-tests --gtest_brief=1 --gtest_filter='*/cuda'
    "${runner[@]}" build/tests/element-tests --gtest_brief=1 --gtest_filter='*/cuda:Cuda*' "$@"
    ;;
  *)
    sed -n '2,7s/^# \?//p' scripts/sanitize.sh >&2
    exit 2
    ;;
esac
