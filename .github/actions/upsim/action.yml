name: upsim
description: Rehearse an update, and put the answer in the job's summary.

inputs:
  arguments:
    description: The arguments of `upsim run`, one on each line. No shell reads them.
    required: true
  report:
    description: The folder for the page, the results and the JUnit file.
    default: upsim-report

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    # The action builds the upsim of its own commit. A first build takes minutes.
    - uses: actions/cache@v4
      id: built
      with:
        path: ${{ runner.temp }}/upsim
        key: upsim-${{ runner.os }}-${{ runner.arch }}-${{ github.action_ref || github.sha }}
    - if: steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH/../../.." -o "$RUNNER_TEMP/upsim" ./cmd/upsim
    - shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        REPORT: ${{ inputs.report }}
      run: bash "$GITHUB_ACTION_PATH/run.sh" "$RUNNER_TEMP/upsim"
