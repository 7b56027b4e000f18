#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to Meson.
# With --quick first, it leaves out the slow tests, and those of files, streams and scripts.
# Tests that need a GPU or an instruction set that this machine lacks are reported as skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

filter='*'
python_tests=(tests/contract tests/elements tests/oracles)
if [[ ${1:-} == --quick ]]; then
  shift
  filter='-Panels.*:Castings.*:*Chain.Matches*:*Methods.TeachAndJudge*:*AThousandStarts*:InstalledCascade.*'
  python_tests=(tests/contract tests/elements/test_{bad_parts,conventions,keen{convolve,inspect,stabilize}}.py
    tests/elements/test_{chain,filters,line_scan,manual,production,teaching}.py)
fi

scripts/install-packages.sh build test
scripts/build.sh -Dtests=true "$@"

build=$(realpath "${KEEN_BUILD:-build}")
# Only its core is used, which needs nothing but NumPy, 1 or 2.
scripts/pip-into.sh "$build/oracles" --no-deps onnxruntime==1.24.1 ||
  echo "Warning: ONNX Runtime could not be installed, so the tests against it are skipped." >&2

export GST_PLUGIN_PATH=$build/gst GST_REGISTRY=$build/registry.bin PYTHONPATH=$PWD/python:$build/oracles
# Most tests use one core, so the kernel tests run beside the others.
"$build/tests/kernel-tests" --gtest_brief=1 --gtest_filter="$filter" >"$build/kernel-tests.log" 2>&1 &
kernel_tests=$!
status=0
"$build/tests/element-tests" --gtest_brief=1 --gtest_filter="$filter" || status=1
if [[ -f $build/tests/oracle-tests ]]; then
  "$build/tests/oracle-tests" --gtest_brief=1 --gtest_filter="$filter" || status=1
else
  echo "The tests against OpenCV are skipped: -Dpeers=false."
fi
"${KEEN_PYTHON:-/usr/bin/python3}" -B -m pytest -q -p no:cacheprovider "${python_tests[@]}" || status=1
wait $kernel_tests || status=1
cat "$build/kernel-tests.log"
exit $status
