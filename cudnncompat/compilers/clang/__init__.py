"""Runs libclang, for `--clang`."""
