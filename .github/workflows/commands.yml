# Answers "/perf …". The checkout is the default branch, never the pull request that is commented on.
name: Commands

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  commands:
    if: >-
      startsWith(github.event.comment.body, '/perf') || contains(github.event.comment.body, ' /perf') ||
      contains(github.event.comment.body, fromJSON('"\n/perf"'))
    runs-on: ubuntu-24.04
    concurrency: {group: perfsheriff, queue: max} # With nightly.yml, whose state it shares.
    permissions:
      actions: read
      checks: write
      contents: read
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/perfsheriff
        with:
          trust: nightly.yml
