name: crawl

on:
  schedule:
    - cron: "17 3 * * *" # not on the hour, when GitHub drops the most runs
  workflow_dispatch:
    inputs:
      target:
        description: How many repositories (default 100000)
      query:
        description: A GitHub search that narrows the population, such as language:rust
      accept_losses:
        description: Believe that what search no longer finds has left the population
        type: boolean
        default: false
      start_over:
        description: Begin a new history (the saved states of the old one are kept)
        type: boolean
        default: false

permissions: {}

env:
  # Only a run on the default branch may change the history. Schedules run on no other.
  ON_DEFAULT_BRANCH: >-
    ${{ github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
  GHCRAWL_FORMER_BRANCH: ${{ vars.GHCRAWL_FORMER_BRANCH }} # whose old artifacts to trust if the default was renamed

concurrency:
  group: crawl
  cancel-in-progress: false

jobs:
  crawl:
    runs-on: ubuntu-24.04
    timeout-minutes: 358
    permissions:
      contents: write # for the draft release, which a token that may only read cannot even see
      actions: read # to tell a first run from a lost history, and to read old artifacts
    outputs:
      old-artifacts: ${{ steps.retire-artifacts.outputs.ids }}
    services:
      postgres:
        image: postgres:15
        env:
          POSTGRES_DB: ghcrawl
          POSTGRES_PASSWORD: throwaway-service-password
        ports:
          - 5432:5432
        options: >-
          --shm-size 1g --health-cmd "pg_isready -h 127.0.0.1" --health-interval 5s --health-retries 12
    env:
      DB_HOST: 127.0.0.1
      DB_PORT: 5432
      DB_NAME: ghcrawl
      DB_USER: postgres
      DB_PASSWORD: throwaway-service-password
      # A hosted database is optional, and takes the place of the service and of the release's states.
      HAS_HOSTED_DATABASE: ${{ secrets.DATABASE_URL != '' }}
      GHCRAWL_TARGET: ${{ inputs.target || vars.GHCRAWL_TARGET }}
      GHCRAWL_QUERY: ${{ inputs.query || vars.GHCRAWL_QUERY }}
      GHCRAWL_STALE_HOURS: ${{ vars.GHCRAWL_STALE_HOURS }}
      GHCRAWL_DETAILS: ${{ vars.GHCRAWL_DETAILS }}
      GHCRAWL_DETAILS_DAYS: ${{ vars.GHCRAWL_DETAILS_DAYS }}
      GHCRAWL_WATCH: ${{ vars.GHCRAWL_WATCH }}
      GHCRAWL_PAST_STARS: ${{ vars.GHCRAWL_PAST_STARS }}
      GHCRAWL_RELEASES: ${{ vars.GHCRAWL_RELEASES }}
      GHCRAWL_CONTRIBUTORS: ${{ vars.GHCRAWL_CONTRIBUTORS }}
      GHCRAWL_ACTIVITY: ${{ vars.GHCRAWL_ACTIVITY }}
      GHCRAWL_BOTS: ${{ vars.GHCRAWL_BOTS }}
      GHCRAWL_ACTIVITY_SINCE: ${{ vars.GHCRAWL_ACTIVITY_SINCE }}
      GHCRAWL_FULL_DAYS: ${{ vars.GHCRAWL_FULL_DAYS }}
      GHCRAWL_ACCEPT_LOSSES: ${{ inputs.accept_losses }}
      DAGSTER_DISABLE_TELEMETRY: 1
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - name: install
        run: pip install --constraint constraints.txt .

      # The server's own version of pg_dump, so that a state opens wherever PostgreSQL 15 or later is.
      - name: install-postgres-client
        if: env.HAS_HOSTED_DATABASE != 'true' || env.ON_DEFAULT_BRANCH != 'true'
        run: |
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install -y postgresql-client-15

      # The job's log ends with the service's, where a statement that failed would appear with all of its rows.
      - name: silence-postgres
        run: >-
          PGPASSWORD="$DB_PASSWORD" psql --host "$DB_HOST" --port "$DB_PORT" --username "$DB_USER" --dbname "$DB_NAME"
          --command "alter database $DB_NAME set log_min_messages = panic"

      - name: setup-postgres
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
        run: ghcrawl setup-db

      - name: restore-state
        id: restore-state
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
          START_OVER: ${{ inputs.start_over }}
        run: ghcrawl state restore

      - name: crawl-stars
        timeout-minutes: 330 # leaves the job time to store the state
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
        # With `exec`, since a timeout or a cancellation signals only the step's own process.
        run: exec dagster asset materialize -m ghcrawl_dagster.definitions --select '*'

      # The export comes first in that run, so a sync that fails or runs out of time does not cost it.
      - name: upload-csv
        id: upload-csv
        if: always() && hashFiles('repositories.csv') != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: repositories
          path: |
            repositories.csv
            repositories.csv.manifest.json
          if-no-files-found: error
          retention-days: 14
          overwrite: true

      # This runs however the crawl ended. Later runs look for this step by its name, as a sign that a history exists.
      - name: store-state
        id: store-state
        if: always() && env.ON_DEFAULT_BRANCH == 'true' && steps.restore-state.outcome == 'success'
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
        run: ghcrawl state store

      - name: write-report
        if: always() && steps.upload-csv.outcome == 'success'
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
        run: ghcrawl report

      - name: upload-report
        if: always() && steps.upload-csv.outcome == 'success'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: report.html
          if-no-files-found: error
          retention-days: 14
          overwrite: true

      # Earlier versions of this workflow kept the state in artifacts, which are public in a public repository.
      - name: retire-artifacts
        id: retire-artifacts
        if: always() && steps.store-state.outcome == 'success'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: ghcrawl state retire-artifacts

  # This job runs only while such artifacts are left. It is separate so that no installed code gets `actions: write`.
  delete-old-artifacts:
    needs: crawl
    if: always() && needs.crawl.outputs.old-artifacts != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: write # to delete artifacts
    steps:
      - name: delete-artifacts
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ARTIFACT_IDS: ${{ needs.crawl.outputs.old-artifacts }}
        run: |
          for id in $ARTIFACT_IDS; do
            status=$(curl --silent --show-error --retry 5 --output answer.json --write-out '%{http_code}' \
              --request DELETE --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/artifacts/$id")
            echo "Deleting the artifact $id: HTTP $status"
            [ "$status" = 204 ] || [ "$status" = 404 ] || exit 1
          done
