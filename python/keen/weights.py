"""Downloads the pretrained models. The build runs this too, so it imports nothing of the package."""

import importlib
import pathlib
import shutil
import textwrap
from typing import NamedTuple


class Model(NamedTuple):
    use: str
    repository: str
    file: str
    revision: str  # the code that loads a pinned one holds its checksum


DINOV2 = Model(
    "features", "facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
)
YUNET = Model("keenfaces", "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", "main")
MODELS = [DINOV2, YUNET]


def download(model: Model) -> str:
    """Gives the file's path in the client's cache."""
    hub = importlib.import_module("huggingface_hub")
    which = {"repo_id": model.repository, "filename": model.file, "revision": model.revision}
    try:
        # With no network, the client's download would try again and again for half a minute.
        hub.get_session().head(hub.hf_hub_url(**which), timeout=10)
    except Exception:
        if not isinstance(cached := hub.try_to_load_from_cache(**which), str):
            raise OSError("the hub cannot be reached") from None
        return cached
    return str(hub.hf_hub_download(**which))


def fetch(folder: pathlib.Path, model: Model) -> None:
    """Raises OSError, which says how to get the file by hand."""
    _, repository, file, revision = model
    target = folder / repository / file
    try:
        cached = download(model)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cached, partial := target.with_suffix(".partial"))
        partial.rename(target)
    except Exception as error:  # the client's errors have no common base
        # The client wraps a refusal and a lost network alike in long advice of its own.
        cause = textwrap.shorten(str(error.__cause__ or error).partition("\n")[0], 100)
        raise OSError(
            f"{file} could not be fetched ({cause}).\nOn another machine, download "
            f"https://huggingface.co/{repository}/resolve/{revision}/{file}, and copy it to {target}"
        ) from None
