# A job that fails a merge request which changes an OpenMP directive or makes the program slower.
# Extend it, and set OPARI_PY_REPOSITORY and any of the GATE_ variables that gate.sh reads.
.opari-py-gate:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    OPARI_PY_REF: main
    GATE_REPORTS: opari-py-reports
  script:
    - tool=$(mktemp -d)
    - git clone --quiet --branch "$OPARI_PY_REF" -- "${OPARI_PY_REPOSITORY:?}" "$tool/source"
    - |
      if ! command -v opari-py; then
        python3 -I -m venv "$tool/venv"
        "$tool/venv/bin/pip" install --quiet "$tool/source"
        mkdir "$tool/bin"
        ln -s "$tool/venv/bin/opari-py" "$tool/bin"
        export PATH="$tool/bin:$PATH"
      fi
    - sh "$tool/source/samples/ci/gate.sh" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  artifacts:
    when: always
    paths:
      - $GATE_REPORTS
    reports:
      junit: $GATE_REPORTS/compare.xml
