#!/usr/bin/python3 -B
"""Downloads the pretrained models into BUILD/models, with the model hub's client.

    scripts/fetch-models.py BUILD

A model that cannot be fetched is a warning, since most of gst-keen works without it.
"""
import importlib
import pathlib
import shutil
import subprocess
import sys

# The repository, the file and the revision. The code that loads each one holds its checksum.
MODELS = [("facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056")]
CLIENT = "huggingface_hub==0.36.0"


def download(build: pathlib.Path, repository: str, file: str, revision: str) -> str:
    """Gives the file's path in the hub's cache. Debian lacks the client, so it goes into the build folder."""
    client = build / "hub-client"
    if not client.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore",
                        "--no-warn-conflicts", "--target", client, CLIENT], check=True)
    sys.path.insert(0, str(client))
    hub = importlib.import_module("huggingface_hub")
    return str(hub.hf_hub_download(repository, file, revision=revision))


def main(build: pathlib.Path) -> None:
    for repository, file, revision in MODELS:
        target = build / "models" / repository / file
        if target.exists():
            continue
        print(f"Fetching {file} of {repository}", file=sys.stderr)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_suffix(".partial")
            shutil.copyfile(download(build, repository, file, revision), partial)
            partial.rename(target)
        except Exception as error:  # the client's errors have no common base
            print(f"Warning: it could not be fetched ({error}).\nDownload it from "
                  f"https://huggingface.co/{repository} on another machine, and copy it to {target}.",
                  file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
