import os

import numpy as np
import pytest

from harness import PUBLIC_FILES

os.environ["HEXLANE_VERIFY_PASSES"] = "1"


def pytest_ignore_collect(collection_path, config):
    """That folder imports PyTorch, which only ./dev test --full installs."""
    return (collection_path.name == "pytorch" and config.option.markexpr == "not full") or None


@pytest.fixture(scope="session")
def cat(public_models):
    """A picture as ImageNet classifiers take it."""
    from PIL import Image

    picture = np.asarray(Image.open(public_models / "tflite/coral/resized_cat.bmp").convert("RGB")) / 255
    normalised = (picture - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], np.float32)


@pytest.fixture(scope="session")
def public_models():
    folder = PUBLIC_FILES / "models"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{folder} is missing")
    return folder


@pytest.fixture(scope="session")
def public_qnn(public_models):
    return public_models / "qnn"
