# Deletes the artifacts in which earlier releases kept the state, once crawl.yml has copied it to the draft release.
# It is a workflow of its own so that neither installed code nor a caller of crawl.yml needs `actions: write`.
name: delete-artifacts

on:
  repository_dispatch:
    types: [ghcrawl-delete-artifacts]

permissions: {}

concurrency:
  group: ghcrawl-delete-artifacts
  cancel-in-progress: false

jobs:
  delete-old-artifacts:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: write # to delete artifacts
    steps:
      - name: delete-artifacts
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ARTIFACT_IDS: ${{ github.event.client_payload.ids }}
        run: |
          for id in $ARTIFACT_IDS; do
            case "$id" in *[!0-9]*) exit 1 ;; esac
            status=$(curl --silent --show-error --retry 5 --output answer.json --write-out '%{http_code}' \
              --request DELETE --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/artifacts/$id")
            echo "Deleting the artifact $id: HTTP $status"
            [ "$status" = 204 ] || [ "$status" = 404 ] || exit 1
          done
