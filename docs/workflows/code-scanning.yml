name: cudnncompat code scanning
on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions: {}

jobs:
  scan:
    runs-on: ubuntu-latest
    permissions:
      actions: read # Needed in private repositories only.
      contents: read
      security-events: write # To upload the results.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/cudnncompat@v0.3.0 # zizmor: ignore[unpinned-uses] Or pin the tag's commit.
        with:
          command: check
          args: --format sarif
          changed-since: "" # Code scanning does its own comparing, and closes what is left out.
          output: ${{ runner.temp }}/cudnncompat.sarif
      - uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
        with:
          sarif_file: ${{ runner.temp }}/cudnncompat.sarif
          category: cudnncompat
