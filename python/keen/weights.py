"""Downloads the pretrained models. The build runs this too, so it imports nothing of the package."""

import importlib
import pathlib
import shutil

# The repository, the file and the revision. The code that loads each one holds its checksum.
MODELS = [("facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056")]


def fetch(folder: pathlib.Path, repository: str, file: str, revision: str) -> None:
    """Raises OSError, which says how to get the file by hand."""
    target = folder / repository / file
    try:
        cached = importlib.import_module("huggingface_hub").hf_hub_download(
            repository, file, revision=revision
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cached, partial := target.with_suffix(".partial"))
        partial.rename(target)
    except Exception as error:  # the client's errors have no common base
        raise OSError(
            f"{file} could not be fetched ({error}).\nDownload it from "
            f"https://huggingface.co/{repository} on another machine, and copy it to {target}."
        ) from None
