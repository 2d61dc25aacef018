"""Keeps the ordinary test run offline."""

import os

import pytest


def skip_without_downloads():
    if os.environ.get("CUDNNCOMPAT_TEST_DOWNLOADS") != "1":
        pytest.skip("downloads compilers; set CUDNNCOMPAT_TEST_DOWNLOADS=1")
