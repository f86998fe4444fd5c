name: torchleak
description: Finds GPU and host memory leaks in PyTorch code, and annotates the lines.

inputs:
  paths:
    description: The files and folders to report on, separated by spaces or lines. Quote one that has a space.
    default: .
  args:
    description: Further options of `torchleak check`, written in the same way.
    default: ""
  sarif-file:
    description: Where to write a SARIF report as well.
    default: ""
  package:
    description: >-
      A wheel of torchleak, or anything else that pip can install it from. By default the action builds a wheel
      from its own source, with conda, and caches it.
    default: ""

runs:
  using: composite
  steps:
    - name: Name the wheel
      id: wheel
      if: inputs.package == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/distribution/action.sh" name

    - name: Restore the wheel
      id: cache
      if: inputs.package == ''
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.wheel.outputs.key }}
        path: ${{ steps.wheel.outputs.folder }}

    - name: Build the wheel
      if: inputs.package == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/distribution/action.sh" build

    # It is saved now, because a finding fails the job.
    - name: Save the wheel
      if: inputs.package == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.wheel.outputs.key }}
        path: ${{ steps.wheel.outputs.folder }}

    - name: Install torchleak
      shell: bash
      env:
        INPUT_PACKAGE: ${{ inputs.package }}
      run: bash "$GITHUB_ACTION_PATH/distribution/action.sh" install

    - name: Check for leaks
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: bash "$GITHUB_ACTION_PATH/distribution/action.sh" check
