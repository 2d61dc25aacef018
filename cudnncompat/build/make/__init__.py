"""Reads makefiles. Make is never run."""
