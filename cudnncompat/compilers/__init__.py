"""Runs compilers on code that may be hostile: with limits, few flags and a clean environment."""
