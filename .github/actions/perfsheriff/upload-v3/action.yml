name: perfsheriff upload
description: Saves the state on Enterprise Server, where upload-artifact 4 and later do not run.

inputs:
  name:
    description: The artifact's.
  path:
    description: The file to save.
  retention-days:
    description: How long it is kept.

runs:
  using: composite
  steps:
    - uses: actions/upload-artifact@v3.2.2
      with:
        name: ${{ inputs.name }}
        path: ${{ inputs.path }}
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: error
