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
Flags = tuple[str, ...]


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


def batches(sources: dict[pathlib.Path, Flags]) -> list[list[pathlib.Path]]:
    """Most of the time goes on system headers, so a folder's sources are checked as one if possible."""
    groups = defaultdict(list)
    for source, flags in sources.items():
        alone = source.name in ("list.cpp", "no_cuda.cpp") or source.suffix == ".cu"
        alone |= bool(re.search(r"foreach_target|\nint main", source.read_text()))
        groups[source if alone else source.parent, flags].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def main() -> int:
    build = pathlib.Path(sys.argv[1]).resolve()
    named = {pathlib.Path(name).resolve() for name in sys.argv[2:]}
    built = flags_by_source(build)
    sources = {path: flags for path, flags in built.items() if not named or named & includes(path)}

    def count_clean(batch: list[pathlib.Path]) -> int:
        others = [f"-include{os.path.relpath(path, build)}" for path in batch[1:]]
        options = ["--quiet"] + (["--checks=-bugprone-suspicious-include"] if others else [])  # of `others`
        command = ["clang-tidy", *options, str(batch[0]), "--", *sources[batch[0]], *others]
        run = subprocess.run(command, cwd=build, capture_output=True, text=True)
        if "clang-diagnostic-error" in run.stdout and others:  # two sources may use one name
            half = len(batch) // 2
            return count_clean(batch[:half]) + count_clean(batch[half:])
        if run.returncode:
            print(run.stdout or run.stderr, flush=True)
        return 0 if run.returncode else len(batch)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(count_clean, batches(sources)))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return int(clean < len(sources))


if __name__ == "__main__":
    sys.exit(main())
