import os

import pytest

from harness import PUBLIC_FILES


@pytest.fixture(scope="session")
def public_models():
    folder = PUBLIC_FILES / "models"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{folder} is missing")
    return folder


@pytest.fixture(scope="session")
def public_qnn(public_models):
    return public_models / "qnn"
