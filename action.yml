name: cudnncompat
description: Find branches for dropped cuDNN and CUDA versions, and code that will not build.
branding:
  icon: scissors
  color: green

inputs:
  command:
    description: "'review' comments on the pull request; 'check' annotates it and fails on findings."
    default: review
  args:
    description: More options and paths. Quotes group words; nothing is expanded.
    default: ""
  compile:
    description: >-
      'true' also compiles with the default toolchains, on Linux. Or name toolchains, separated by
      spaces, as 'cuda=12.4 cuda=13.0,gcc=15'. Only for 'check', in a job with no write token.
    default: "false"
  changed-since:
    description: Report only what is new since the merge base with this ref. Empty reports all.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || github.event.merge_group.base_sha || github.event.before || '' }}
  output:
    description: A file for the output. With one, the step fails only if there are no results.
    default: ""
  token:
    description: The token for 'review'. It needs 'pull-requests' set to 'write'.
    default: ${{ github.token }}
  working-directory:
    description: The folder to run in, if the project is not at the top of the workspace.
    default: .
  python-version:
    description: The Python to install. Empty uses the runner's own, which must be 3.11 or newer.
    default: "3.13"
  extras:
    description: Optional parts to install, separated by commas. 'clang' is needed for --clang.
    default: ""
  cache:
    description: Whether to keep the tool's cache and the toolchains between runs.
    default: "true"

outputs:
  count:
    description: How many findings were reported.
    value: ${{ steps.run.outputs.count }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python-version != ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # Without -I, Python would import a pull request's own venv.py, pip.py or click.py.
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
        COMPILE: ${{ inputs.compile }}
      run: |
        [ "${COMPILE:-false}" = false ] || EXTRAS="compile${EXTRAS:+,$EXTRAS}"
        if [ -n "$PYTHON" ]; then
          # On a self-hosted runner, the installed Python does not find its library by itself.
          export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        else
          PYTHON=$(command -v python3 || command -v python)
        fi
        folder="$RUNNER_TEMP/cudnncompat-venv"
        "$PYTHON" -I -m venv --clear "$folder"
        python="$folder/bin/python"
        [ -e "$python" ] || python="$folder/Scripts/python.exe"
        "$python" -I -m pip install --quiet --disable-pip-version-check \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "python=$python" >> "$GITHUB_OUTPUT"
        echo "libraries=${LD_LIBRARY_PATH:-}" >> "$GITHUB_OUTPUT"
        pins=$(cksum < "$GITHUB_ACTION_PATH/rules/toolchains/pins.tsv")
        echo "pins=${pins%% *}" >> "$GITHUB_OUTPUT"

    - id: cache
      if: inputs.cache == 'true' && github.event_name != 'workflow_run'
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/cudnncompat-cache
        key: cudnncompat-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
        restore-keys: cudnncompat-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-

    - id: toolchains
      if: inputs.cache == 'true' && inputs.compile != 'false' && inputs.compile != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/cudnncompat-toolchains
        key: cudnncompat-toolchains-${{ steps.install.outputs.pins }}-${{ github.job }}-
        restore-keys: cudnncompat-toolchains-${{ steps.install.outputs.pins }}-${{ github.job }}-

    # Inputs arrive as variables, so a branch's name can never become a command.
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        CUDNNCOMPAT_CACHE_DIR: ${{ runner.temp }}/cudnncompat-cache
        CUDNNCOMPAT_TOOLCHAINS_DIR: ${{ runner.temp }}/cudnncompat-toolchains
        COMMAND: ${{ inputs.command }}
        COMPILE: ${{ inputs.compile }}
        ARGS: ${{ inputs.args }}
        CHANGED_SINCE: ${{ inputs.changed-since }}
        BEFORE: ${{ github.event_name == 'push' && github.event.before || '' }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        OUTPUT: ${{ inputs.output }}
        GITHUB_TOKEN: ${{ inputs.command == 'review' && inputs.token || '' }}
      run: |
        case "$COMMAND" in
          review) words=(review) ;;
          check) words=(check --format github) ;;
          *) echo "::error::The input 'command' must be 'review' or 'check'."; exit 2 ;;
        esac

        # After a new branch or a forced push, and in a shallow clone, the commit before is missing.
        has_base() { git merge-base "$1" HEAD >/dev/null 2>&1; }
        if [ -n "$BEFORE" ] && [ "$CHANGED_SINCE" = "$BEFORE" ] && ! has_base "$BEFORE"; then
          CHANGED_SINCE="origin/$DEFAULT_BRANCH"
          if [ "$GITHUB_REF_NAME" = "$DEFAULT_BRANCH" ] || ! has_base "$CHANGED_SINCE"; then
            echo "::notice::There is no earlier commit to compare with, so old findings count too."
            CHANGED_SINCE=""
          fi
        fi
        [ -z "$CHANGED_SINCE" ] || words+=("--changed-since=$CHANGED_SINCE")

        count=$(mktemp)
        trap 'rm -f "$count"' EXIT
        words+=("--count-file=$count")
        split="$(printf '%s' "$ARGS" | xargs printf '%s\n')"
        while IFS= read -r word; do
          [ -z "$word" ] || words+=("$word")
        done <<< "$split"

        case "${COMPILE:-false}" in
          false) ;;
          true) words+=(--compile) ;;
          *) read -r -d '' -a specs <<< "$COMPILE" || words+=("${specs[@]/#/--compile-with=}") ;;
        esac
        # A compiler reads whatever file the code names, so it must not run beside a write token.
        for word in "${words[@]}"; do
          case "$word $COMMAND ${GITHUB_EVENT_NAME:-}" in
            --compile*" review "* | --compile*" pull_request_target" | --compile*" workflow_run")
              echo "::error::Compile with 'command: check', on an event and in a job that have no write token. See docs/reference/toolchains.md."
              exit 2 ;;
          esac
        done

        status=0
        if [ -z "$OUTPUT" ]; then
          "$PYTHON" -I -m cudnncompat "${words[@]}" || status=$?
        else
          "$PYTHON" -I -m cudnncompat "${words[@]}" > "$OUTPUT" || status=$?
        fi
        [ -s "$count" ] || exit "$status"
        echo "count=$(cat "$count")" >> "$GITHUB_OUTPUT"
        if [ -z "$OUTPUT" ] || [ "$COMMAND" = review ]; then
          exit "$status"
        fi
        # The next step needs the results for the other files.
        [ "$status" -le 1 ] || echo "::warning::Some files could not be checked; see the log."

    # The key lists the fetched parts, so they are saved again only when there is a new one.
    - id: fetched
      if: ${{ !cancelled() && steps.toolchains.outcome == 'success' }}
      shell: bash
      env:
        FOLDER: ${{ runner.temp }}/cudnncompat-toolchains
        PREFIX: ${{ steps.toolchains.outputs.cache-primary-key }}
      run: |
        if parts=$(ls -d "$FOLDER"/*/* 2>/dev/null); then
          sum=$(cksum <<< "$parts")
          echo "key=$PREFIX${sum%% *}" >> "$GITHUB_OUTPUT"
        fi

    - id: save
      if: ${{ !cancelled() && steps.fetched.outputs.key && steps.fetched.outputs.key != steps.toolchains.outputs.cache-matched-key }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/cudnncompat-toolchains
        key: ${{ steps.fetched.outputs.key }}
