#!/usr/bin/python3
"""Runs clang-tidy on a Meson build: on every source, or on those that are or include the files named.

    scripts/tidy.py BUILD [FILE...]

Debian 12's Clang cannot read current CUDA headers as CUDA, so .cu files are checked as C++, against the
declarations in scripts/cuda/as_cpp.
"""

import functools
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

ROOT = pathlib.Path(__file__).resolve().parent.parent
AS_CPP = ROOT / "scripts/cuda/as_cpp"
BATCH_SIZE = 40  # more would clash more often, and leave a core idle at the end
Flags = tuple[str, ...]
Batch = list[pathlib.Path]


def flags_by_source(build: pathlib.Path) -> dict[pathlib.Path, Flags]:
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = (build / entry["file"]).resolve()
        # Without the precompiled header, a source must include all that it uses.
        command = re.sub(r" -fpch-preprocess| -include \S+| -I\S+\.p(?= )", "", entry["command"])
        flags = tuple(shlex.split(command[command.index(" -"):command.index(" -MD")]))
        if source.suffix == ".cpp":
            found[source] = flags
        if source.name == "cuda_device.cpp":
            found[source.with_name("no_cuda.cpp")] = flags
            as_cpp = ("-xc++", f"-isystem{AS_CPP}", f"-include{AS_CPP}/device.h")
            cuda = (*as_cpp, *flags, "-Wno-unknown-pragmas")
            for folder in ("common", "kernels"):
                found.update(dict.fromkeys(sorted((ROOT / folder).rglob("*.cu")), cuda))
    return found


@functools.cache
def includes(path: pathlib.Path) -> frozenset[pathlib.Path]:
    """The file itself, and all of the project's that it includes."""
    names = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
    return frozenset({path}.union(*(includes(ROOT / name) for name in names)))


def tidy(build: pathlib.Path, batch: Batch, flags: Flags, checks: str) -> subprocess.CompletedProcess[str]:
    """Checks the sources as one. `checks` amends .clang-tidy."""
    others = [f"-include{os.path.relpath(path, build)}" for path in batch[1:]]
    checks += ",-bugprone-suspicious-include" * bool(others)
    command = ["clang-tidy", "--quiet", f"--checks={checks}", str(batch[0]), "--", *flags, "-ferror-limit=0"]
    return subprocess.run([*command, *others], cwd=build, capture_output=True, text=True)


def batches(sources: dict[pathlib.Path, Flags]) -> list[Batch]:
    """Most of the time goes on system headers, so sources with the same flags are checked together."""
    groups = defaultdict(list)
    for source, flags in sources.items():
        alone = source.name in ("list.cpp", "no_cuda.cpp")
        alone |= bool(re.search(r"foreach_target|\nint main", source.read_text()))
        groups[source if alone else flags].append(source)
    cut = [group[at:at + BATCH_SIZE] for group in groups.values() for at in range(0, len(group), BATCH_SIZE)]
    return sorted(cut, key=len, reverse=True)


def without_clashes(build: pathlib.Path, batch: Batch, flags: Flags) -> list[Batch]:
    """Two sources may use one name. Parsing alone is quick, and shows which must be checked apart."""
    if len(batch) == 1:
        return [batch]
    said = tidy(build, batch, flags, "-*,readability-duplicate-include").stdout
    names = re.findall(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error]", said, re.MULTILINE)
    if not names:
        return [batch]
    blamed = {(build / name).resolve() for name in names}
    apart = [path for path in batch if path in blamed]
    if len(apart) in (0, len(batch)):
        apart = batch[len(batch) // 2:]
    rest = [path for path in batch if path not in apart]
    return without_clashes(build, rest, flags) + without_clashes(build, apart, flags)


def main() -> int:
    build = pathlib.Path(sys.argv[1]).resolve()
    named = {pathlib.Path(name).resolve() for name in sys.argv[2:]}
    built = flags_by_source(build)
    sources = {path: flags for path, flags in built.items() if not named or named & includes(path)}

    def count_clean(batch: Batch) -> int:
        flags, clean = sources[batch[0]], 0
        for part in without_clashes(build, batch, flags):
            run = tidy(build, part, flags, "")
            if run.returncode:
                print(run.stdout or run.stderr, flush=True)
            clean += 0 if run.returncode else len(part)
        return clean

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(count_clean, batches(sources)))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return int(clean < len(sources))


if __name__ == "__main__":
    sys.exit(main())
