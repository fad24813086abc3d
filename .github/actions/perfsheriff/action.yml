name: perfsheriff
description: Finds, proves, bisects and reports performance regressions, with no server.

inputs:
  config:
    description: The configuration. By default perfsheriff.yaml, else config.yaml.
    default: ""
  token:
    description: For the repository and its issues. It never reaches a build or a benchmark.
    default: ${{ github.token }}
  check:
    description: With "true", a confirmed regression fails the step.
    default: "false"
  time-limit:
    description: When to leave the rest to the next job. Keep it well under the job's timeout.
    default: 5h30m
  trust:
    description: The files of other workflows that share this one's state, separated by spaces.
    default: ""
  state-dir:
    description: A folder that outlives the job, on a self-hosted runner. No artifact is used then.
    default: ""
  retention-days:
    description: How long each saved state is kept. By default, as the repository says.
    default: "0"
  install-only:
    description: With "true", the programs are put on PATH, and the event is left alone.
    default: "false"

outputs:
  regressions:
    description: How many regressions were confirmed.
    value: ${{ steps.event.outputs.regressions }}
  issues:
    description: The numbers of their issues, separated by spaces.
    value: ${{ steps.event.outputs.issues }}
  culprits:
    description: The commits that caused them, separated by spaces.
    value: ${{ steps.event.outputs.culprits }}
  unfinished:
    description: '"true" if work is left for the next job.'
    value: ${{ steps.event.outputs.unfinished }}

runs:
  using: composite
  steps:
    - name: Look for a release
      id: release
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/install" release'

    - name: Look for an earlier build
      id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.release.outputs.prefix }}
        key: ${{ steps.release.outputs.key }}

    - name: Install
      id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install" finish'

    # Now, and not at the job's end: by then measured code has run.
    - name: Keep the build
      if: steps.install.outputs.save == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.release.outputs.prefix }}
        key: ${{ steps.release.outputs.key }}

    - name: Handle the event
      id: event
      if: inputs.install-only != 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_TIME_LIMIT: ${{ inputs.time-limit }}
        INPUT_TRUST: ${{ inputs.trust }}
        INPUT_STATE_DIR: ${{ inputs.state-dir }}
      run: exec "$GITHUB_ACTION_PATH/event"

    # Also after a failure or a cancel: the store is sound at any instant.
    - name: Copy the state
      id: copy
      if: always() && steps.event.outputs.artifact != ''
      shell: bash
      env:
        FOLDER: ${{ steps.event.outputs.folder }}
      run: '"$GITHUB_ACTION_PATH/copy-state"'

    - name: Save the state
      if: always() && steps.copy.outputs.uploader == 'current'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.event.outputs.artifact }}
        path: ${{ steps.event.outputs.folder }}/artifact/store.sqlite
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: error
        overwrite: true

    # github.com fails any job that names upload-artifact 3, even in a step that is skipped. An action
    # in the workspace is read only when its step runs, so the step above has put one there.
    - name: Save the state on Enterprise Server
      if: always() && steps.copy.outputs.uploader == 'v3'
      uses: ./.perfsheriff-upload
      with:
        name: ${{ steps.event.outputs.artifact }}
        path: ${{ steps.event.outputs.folder }}/artifact/store.sqlite
        retention-days: ${{ inputs.retention-days }}
