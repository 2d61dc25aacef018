"""Keeps the ordinary test run offline."""

import os

import pytest

MAY_DOWNLOAD = os.environ.get("CUDNNCOMPAT_TEST_DOWNLOADS") == "1"


def skip_without_downloads():
    if not MAY_DOWNLOAD:
        pytest.skip("downloads compilers; set CUDNNCOMPAT_TEST_DOWNLOADS=1")
