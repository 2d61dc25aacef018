# Compiles a large tree in four jobs. None can write, since a compiler reads what the code names.
name: cudnncompat compile
on:
  pull_request:
  push:
    branches: [main] # Pull requests can use the toolchains that these runs keep.

permissions:
  contents: read

jobs:
  compile:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }} # The merge commit has other line numbers.
          fetch-depth: 0 # The merge base must be there.
          persist-credentials: false
      - uses: OWNER/cudnncompat@v0.3.0 # zizmor: ignore[unpinned-uses] Or pin the tag's commit.
        with:
          command: check
          compile: true
          args: --select compile --shard ${{ matrix.shard }}/${{ strategy.job-total }}
