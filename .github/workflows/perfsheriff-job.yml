# Runs one job of a testbed that has `executor: actions`. Only the daemon starts it.
# docs/fleets.md says how to adopt it, also on Enterprise Server.
name: perfsheriff job
# The daemon finds the run by this.
run-name: ${{ inputs.name }}

on:
  workflow_dispatch:
    inputs:
      name:
        description: The job and its try
        required: true
      labels:
        description: The runner's labels, as a JSON list
        required: true
      job:
        description: What to build and measure, as perfsheriff packs it
        required: true

permissions:
  contents: read
  actions: read # For `nightly.source: workflow`.

jobs:
  measure:
    runs-on: ${{ fromJSON(inputs.labels) }}
    # Builds and runs have their own limits. GitHub ends a hosted runner's job after six hours.
    timeout-minutes: 1440
    steps:
      # In another repository, drop the checkout, and name the action with its owner and version.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/perfsheriff
        with:
          install-only: true
      - name: Fetch
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PERFSHERIFF_INDEX_TOKEN: ${{ secrets.PERFSHERIFF_INDEX_TOKEN }}
        run: perfsheriff fetch-job "$RUNNER_TEMP/job" --state-dir "$RUNNER_TOOL_CACHE/perfsheriff-jobs"
      # It has no token. What measured code prints stays out of this log, where it could be a command.
      - name: Build and measure
        run: exec perfsheriff-runner run "$RUNNER_TEMP/job" >"$RUNNER_TEMP/job/runner.log" 2>&1
      - name: Hand the result back
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: perfsheriff-result
          path: ${{ runner.temp }}/job/result.json
          overwrite: true
          retention-days: 14
      - name: Keep the logs
        if: ${{ !cancelled() }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: perfsheriff-logs
          path: |
            ${{ runner.temp }}/job/runner.log
            ${{ runner.temp }}/job/logs
          overwrite: true
          retention-days: 14
