# For GitHub, as .github/workflows/clusters.yml; for Forgejo, as .forgejo/workflows/clusters.yml.
# docs/git.md says how to set it up.
name: clusters

on:
  pull_request:
    paths: ["clusters/**"]
  push:
    branches: [main]
    paths: ["clusters/**"]

env:
  SLIPWAY_URL: ${{ vars.SLIPWAY_URL }}
  SLIPWAY_CACERT: clusters/slipway.crt
  BASE: clusters/base.yaml
  OVERLAY: clusters/homelab.yaml

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: self-hosted
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - name: Plan, and post the plan
        env:
          SLIPWAY_TOKEN: ${{ secrets.SLIPWAY_PLAN_TOKEN }}
          FORGE_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          TITLE: ${{ github.event.pull_request.title }}
        run: |
          status=0
          slipway plan "$BASE" "$OVERLAY" --message "$TITLE" --format markdown >plan.md || status=$?
          if [ -s plan.md ]; then
            jq --raw-input --slurp '{body: .}' plan.md >comment.json
            echo "Authorization: token $FORGE_TOKEN" | curl --fail --silent --show-error --output /dev/null \
              --header @- --json @comment.json "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
          fi
          exit "$status"

  apply:
    if: github.event_name == 'push'
    runs-on: self-hosted
    environment: production
    concurrency: homelab
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
      - name: Apply the plan that was reviewed
        env:
          SLIPWAY_TOKEN: ${{ secrets.SLIPWAY_APPLY_TOKEN }}
        run: |
          slipway apply "$BASE" "$OVERLAY" --planned-by ci-plan --yes
          slipway cluster show homelab --check
