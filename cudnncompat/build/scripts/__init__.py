"""Reads the build files that are programs: `setup.py` and its kin, and Meson's."""
