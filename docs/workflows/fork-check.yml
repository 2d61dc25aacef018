# The first of two. It sees the fork's files, and has no right to write. fork-review.yml posts.
name: cudnncompat check
on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }} # The merge commit has other line numbers.
          fetch-depth: 0 # The merge base must be there.
          persist-credentials: false
      - uses: OWNER/cudnncompat@v0.3.0 # zizmor: ignore[unpinned-uses] Or pin the tag's commit.
        with:
          command: check
          args: --format json
          output: ${{ runner.temp }}/findings.json
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: cudnncompat-findings
          path: ${{ runner.temp }}/findings.json
          retention-days: 1
