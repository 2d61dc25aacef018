"""The rule that asks real compilers. It runs only with `--compile`."""
