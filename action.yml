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
    description: Whether a finding fails the step. A failure of the tool always does.
    default: "true"
  working-directory:
    description: The folder of the checkout, if `actions/checkout` was given a `path`
    default: .

runs:
  using: composite
  steps:
    # In a container, the runner's own tools are built for another system, so those are not used.
    - id: python
      uses: actions/setup-python@v6
      continue-on-error: true
      env:
        AGENT_TOOLSDIRECTORY: ${{ job.container.id && format('{0}/cccl-fix-tools', runner.temp) || runner.tool_cache }}
      with:
        python-version: "3.12"
        update-environment: false

    # -I keeps Python from importing a venv.py or a pip.py that the pull request brings.
    - id: install
      name: Install cccl-fix
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$RUNNER_TEMP/cccl-fix
        make_venv() {
          "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
            "$1" -I -m venv --clear "$venv"
        }
        # setup-python's builds find their library only where hosted runners keep it.
        libraries=${PYTHON%/bin/*}/lib
        path=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        if [[ $PYTHON ]] && LD_LIBRARY_PATH=$path make_venv "$PYTHON"; then
          export LD_LIBRARY_PATH=$path
          echo "libraries=$libraries" >> "$GITHUB_OUTPUT"
        elif ! { make_venv python3 || make_venv python3.12 || make_venv python3.11; }; then
          echo "::error::cccl-fix needs Python 3.11 or later with venv. Install it in an earlier step."
          exit 2
        fi
        # pip builds in the source folder, which may belong to another user.
        source=$(mktemp -d "$RUNNER_TEMP/cccl-fix-source.XXXXXX")
        cp -RP "$GITHUB_ACTION_PATH"/{pyproject.toml,README.md,cccl_fix,codemods} "$source"
        "$venv/bin/python" -I -m pip install --quiet "${source}[cuda]"

    - name: Review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ARGS: ${{ inputs.args }}
        FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
      run: |
        set -o noglob
        if [[ $LIBRARIES ]]; then
          export LD_LIBRARY_PATH=$LIBRARIES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        fi
        status=0
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/cccl-fix/bin/cccl-fix" review $ARGS || status=$?
        if [[ $status == 1 && $FAIL_ON_FINDINGS == false ]]; then status=0; fi
        exit "$status"
