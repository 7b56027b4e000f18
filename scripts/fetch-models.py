#!/usr/bin/python3 -B
"""Downloads the pretrained models into BUILD/models, with the model hub's client.

    scripts/fetch-models.py BUILD

A model that cannot be fetched is a warning, since most of gst-keen works without it.
"""
import importlib.util
import os
import pathlib
import runpy
import subprocess
import sys

SCRIPTS = pathlib.Path(__file__).resolve().parent
WEIGHTS = runpy.run_path(str(SCRIPTS.parent / "python/keen/weights.py"))
CLIENT = "huggingface_hub==0.36.0"


def main(build: pathlib.Path) -> None:
    folder = build.resolve() / "models"
    missing = [model for model in WEIGHTS["MODELS"] if not (folder / model.repository / model.file).exists()]
    # Debian lacks the client, so it goes into the build folder.
    if missing and not importlib.util.find_spec("huggingface_hub"):
        client = build / "hub-client"
        environment = {**os.environ, "KEEN_PYTHON": sys.executable}
        subprocess.run([SCRIPTS / "pip-into.sh", client, CLIENT], env=environment)
        sys.path.insert(0, str(client))
    for model in missing:
        print(f"Fetching {model.file} of {model.repository} into {folder}", file=sys.stderr)
        try:
            WEIGHTS["fetch"](folder, model)
        except OSError as error:
            print(f"Warning, for {model.use} only: {error}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
