# The second of two, which runs only from the default branch. It can write, so it must never
# check out or run the pull request's code.
name: cudnncompat review
on: # zizmor: ignore[dangerous-triggers] Nothing of the fork is checked out or run.
  workflow_run:
    workflows: [cudnncompat check]
    types: [completed]

permissions: {}

concurrency:
  group: cudnncompat-${{ github.event.workflow_run.head_sha }}

jobs:
  review:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion == 'success'
    runs-on: ubuntu-latest
    permissions:
      actions: read # To download the findings.
      pull-requests: write # To comment.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cudnncompat-findings
          path: ${{ runner.temp }}/artifact
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/cudnncompat@v0.3.0 # zizmor: ignore[unpinned-uses] Or pin the tag's commit.
        with:
          args: --findings "${{ runner.temp }}/artifact/findings.json"
