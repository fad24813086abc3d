# perfsheriff watches its own kernels, as config.yaml says.
name: Nightly

on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:

permissions: {}

jobs:
  nightly:
    runs-on: ubuntu-24.04
    concurrency: {group: perfsheriff, queue: max} # With commands.yml, whose state it shares.
    permissions:
      actions: read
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
          trust: commands.yml
