# perfsheriff watches its own kernels, as config.yaml says.
name: Nightly

on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:

permissions: {}

jobs:
  nightly:
    runs-on: ubuntu-24.04
    concurrency: perfsheriff # With commands.yml, whose state it shares.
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
          trust: commands.yml
