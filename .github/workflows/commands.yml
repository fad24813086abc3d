# Answers "/perf …". The checkout is the default branch, never the pull request that is commented on.
name: Commands

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  commands:
    if: contains(github.event.comment.body, '/perf')
    runs-on: ubuntu-24.04
    concurrency: perfsheriff # With nightly.yml, whose state it shares.
    permissions:
      actions: read
      contents: read
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/perfsheriff
        with:
          trust: nightly.yml
