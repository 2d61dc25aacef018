# GitLab compares a merge request's report with the default branch's, so both run.
cudnncompat:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - pip install git+https://github.com/OWNER/cudnncompat@v0.3.0
    # A file that cannot be checked fails the job. The report on the others is still kept.
    - cudnncompat check --exit-zero --format gitlab > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
