name: opari-py gate
description: Fails a pull request that changes an OpenMP directive or makes the program slower.

inputs:
  base:
    description: The revision to compare with. Check out with `fetch-depth` 0, so that it is there.
    default: ${{ github.event.pull_request.base.sha }}
  build:
    description: The shell command that builds the program with probes.
    default: make CC='opari-py wrap gcc'
  run:
    description: The shell command that runs it.
    default: ./app
  rounds:
    description: How often each side is run.
    default: "5"
  fail-over:
    description: The slowdown in percent that fails.
    default: "10"
  fail-on:
    description: The kinds of change to a directive that fail, with commas, or `none`.
    default: added,removed,changed,moved,unmeasured
  working-directory:
    description: The folder of the project in the repository.
    default: .

outputs:
  reports:
    description: The folder that holds `diff.sarif` and `compare.xml`.
    value: ${{ steps.prepare.outputs.reports }}

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/opari-py.XXXXXX")
        echo "reports=$folder/reports" >> "$GITHUB_OUTPUT"
        if ! command -v opari-py; then
          python3 -I -m venv "$folder/venv"
          "$folder/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../.."
          mkdir "$folder/bin"
          ln -s "$folder/venv/bin/opari-py" "$folder/bin"
          echo "$folder/bin" >> "$GITHUB_PATH"
        fi
    # Inputs go through the environment: pasted into a script, a branch's name could be a command.
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_BASE: ${{ inputs.base }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_RUN: ${{ inputs.run }}
        GATE_ROUNDS: ${{ inputs.rounds }}
        GATE_FAIL_OVER: ${{ inputs.fail-over }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_REPORTS: ${{ steps.prepare.outputs.reports }}
      run: sh "$GITHUB_ACTION_PATH/gate.sh" "$GATE_BASE"
