name: cccl-fix
description: Suggests a fix for each C++/CUDA linkage fault that a pull request brings in
branding:
  icon: link
  color: green

inputs:
  token:
    description: Needs `pull-requests` write access. With less, findings become annotations.
    default: ${{ github.token }}
  args:
    description: More arguments for `cccl-fix review`, separated by white space
    default: ""
  fail-on-findings:
    description: Whether a finding fails the step. An error always does.
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    # -I keeps Python from importing a venv.py or a pip.py that the pull request brings.
    - name: Install cccl-fix
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/cccl-fix"
        "$RUNNER_TEMP/cccl-fix/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ARGS: ${{ inputs.args }}
        FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
      run: |
        set -o noglob
        status=0
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/cccl-fix/bin/cccl-fix" review $ARGS || status=$?
        if [[ $status == 1 && $FAIL_ON_FINDINGS == false ]]; then status=0; fi
        exit "$status"
