# For GitLab, as .gitlab-ci.yml. docs/git.md says how to set it up.
variables:
  SLIPWAY_CACERT: clusters/slipway.crt
  BASE: clusters/base.yaml
  OVERLAY: clusters/homelab.yaml

default:
  tags: [slipway]

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["clusters/**/*"]
  variables:
    SLIPWAY_TOKEN: $SLIPWAY_PLAN_TOKEN
  script:
    - status=0
    - slipway plan "$BASE" "$OVERLAY" --message "$CI_MERGE_REQUEST_TITLE" --format markdown >plan.md || status=$?
    - |
      if [ -s plan.md ]; then
        echo "PRIVATE-TOKEN: $COMMENT_TOKEN" | curl --fail --silent --show-error --output /dev/null --header @- \
          --data-urlencode body@plan.md "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
    - exit "$status"

apply:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"
      changes: ["clusters/**/*"]
  environment: production
  resource_group: homelab
  variables:
    SLIPWAY_TOKEN: $SLIPWAY_APPLY_TOKEN
  script:
    - slipway apply "$BASE" "$OVERLAY" --planned-by ci-plan --yes
    - slipway cluster show homelab --check
