"""Chooses toolchains, and fetches their compilers and headers into the user's cache."""
