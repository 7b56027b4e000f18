#!/usr/bin/python3 -B
"""Downloads the pretrained models into BUILD/models, with the model hub's client.

    scripts/fetch-models.py BUILD

A model that cannot be fetched is a warning, since most of gst-keen works without it.
"""
import importlib.util
import pathlib
import runpy
import subprocess
import sys

WEIGHTS = runpy.run_path(str(pathlib.Path(__file__).resolve().parents[1] / "python/keen/weights.py"))
CLIENT = "huggingface_hub==0.36.0"


def main(build: pathlib.Path) -> None:
    for model in WEIGHTS["MODELS"]:
        if (build / "models" / model.repository / model.file).exists():
            continue
        print(f"Fetching {model.file} of {model.repository}", file=sys.stderr)
        # Debian lacks the client, so it goes into the build folder.
        if not (client := build / "hub-client").exists() and not importlib.util.find_spec("huggingface_hub"):
            subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore",
                            "--no-warn-conflicts", "--target", client, CLIENT], stdout=sys.stderr)
        sys.path.insert(0, str(client))
        try:
            WEIGHTS["fetch"](build / "models", model)
        except OSError as error:
            print(f"Warning: {error}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
