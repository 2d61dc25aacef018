name: cudnncompat
on: pull_request

permissions: {}

concurrency:
  group: cudnncompat-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # To comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }} # The merge commit has other line numbers.
          fetch-depth: 0 # The merge base must be there.
          persist-credentials: false
      - uses: OWNER/cudnncompat@v0.3.0 # zizmor: ignore[unpinned-uses] Or pin the tag's commit.
