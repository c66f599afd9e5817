"""Programs that some tests need, and that pip doesn't install."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it a test skips, except in CI, where that would hide a failure."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} isn't installed")
