#!/usr/bin/env bash
# Runs every linter. It needs the build that tests/run.sh leaves. clang-tidy is slow, so it checks only what
# has changed: since the upstream branch, or since the last commit if there is none.
#
#   scripts/lint.sh [--all | REVISION]
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages.sh lint

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -0 scripts/check-includes.py
# Two types of one name link without a word, and the program then uses one's constructor for both.
repeated=$(files '*.h' '*.cuh' | xargs -0 grep -ohP '^(struct|class|enum( class)?) (alignas\(\w+\) )?\K\w+(?= .*\{| \{)' |
  sort | uniq -d)
[[ -z $repeated ]] || { echo "Defined in two headers: $repeated" >&2; exit 1; }
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
files '*.py' | xargs -0 flake8 --max-line-length 110
files '*.py' ':!tests' | xargs -0 mypy --strict

if [[ ${1:-} == --all ]]; then
  scripts/tidy.py build
else
  since=${1:-$(git merge-base HEAD '@{upstream}' 2>/dev/null || echo HEAD)}
  { git diff -z --name-only "$since" -- && git ls-files -z --others --exclude-standard; } |
    xargs -0 --no-run-if-empty scripts/tidy.py build
fi
