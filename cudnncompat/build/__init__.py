"""The model of the build: what is compiled, when, and with which flags. Nothing is run."""
