# The daily run. It runs here on a schedule, and other repositories call it from the file that `ghcrawl init` writes.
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
  # A caller must grant every permission that any job names, even a skipped one. So whatever needs more than the crawl
  # does is in another file: pages.yml and delete-artifacts.yml.
  workflow_call:
    inputs:
      target:
        description: How many repositories (default 100000)
        type: string
      query:
        description: A GitHub search that narrows the population, such as language:rust
        type: string
      watch:
        description: The watch list, as a path in the calling repository (default watchlist.txt)
        type: string
      skip_crawl:
        description: Follow only the watch list
        type: boolean
        default: false
      publish:
        description: Where to publish the site, which is `pages` or `branch` (default nowhere)
        type: string
    secrets:
      DATABASE_URL:
        description: A hosted database, in place of the states in a draft release
      GHCRAWL_NOTIFY:
        description: The Apprise addresses that get the digest, and a message when a run fails
    outputs:
      has_pages_site:
        description: Whether pages.yml has a site to deploy
        value: ${{ jobs.crawl.outputs.has_pages_site }}

permissions: {}

env:
  # Only a run on the default branch may change the history. Schedules run on no other.
  ON_DEFAULT_BRANCH: >-
    ${{ github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
  GHCRAWL_FORMER_BRANCH: ${{ vars.GHCRAWL_FORMER_BRANCH }} # whose old artifacts to trust if the default was renamed

concurrency:
  group: ghcrawl-history
  cancel-in-progress: false

jobs:
  crawl:
    runs-on: ubuntu-24.04
    timeout-minutes: 358
    permissions:
      contents: write # for the draft release, which a token that may only read cannot even see
      actions: read # to tell a first run from a lost history, and to read old artifacts
    outputs:
      has_pages_site: ${{ steps.publish-site.outputs.has_pages_site }}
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
      HAS_ADDRESSES: ${{ secrets.GHCRAWL_NOTIFY != '' }}
      # Without a crawl, the report, the site and the digest are of the watch list, even if an old crawl is stored.
      SCOPE: ${{ (inputs.skip_crawl || vars.GHCRAWL_SKIP_CRAWL == 'true') && '--watched' || '' }}
      PUBLISH: ${{ inputs.publish || vars.GHCRAWL_PUBLISH }}
      GHCRAWL_TARGET: ${{ inputs.target || vars.GHCRAWL_TARGET }}
      GHCRAWL_QUERY: ${{ inputs.query || vars.GHCRAWL_QUERY }}
      GHCRAWL_OUTPUT: repositories.csv
      GHCRAWL_STALE_HOURS: ${{ vars.GHCRAWL_STALE_HOURS }}
      GHCRAWL_DETAILS: ${{ vars.GHCRAWL_DETAILS }}
      GHCRAWL_DETAILS_DAYS: ${{ vars.GHCRAWL_DETAILS_DAYS }}
      GHCRAWL_WATCH: ${{ inputs.watch || vars.GHCRAWL_WATCH }}
      GHCRAWL_PAST_STARS: ${{ vars.GHCRAWL_PAST_STARS }}
      GHCRAWL_RELEASES: ${{ vars.GHCRAWL_RELEASES }}
      GHCRAWL_CONTRIBUTORS: ${{ vars.GHCRAWL_CONTRIBUTORS }}
      GHCRAWL_ACTIVITY: ${{ vars.GHCRAWL_ACTIVITY }}
      GHCRAWL_BODIES: ${{ vars.GHCRAWL_BODIES }}
      GHCRAWL_BOTS: ${{ vars.GHCRAWL_BOTS }}
      GHCRAWL_ACTIVITY_SINCE: ${{ vars.GHCRAWL_ACTIVITY_SINCE }}
      GHCRAWL_FULL_DAYS: ${{ vars.GHCRAWL_FULL_DAYS }}
      GHCRAWL_DIGEST_SINCE: ${{ vars.GHCRAWL_DIGEST_SINCE }}
      GHCRAWL_DIGEST_MIN_GAIN: ${{ vars.GHCRAWL_DIGEST_MIN_GAIN }}
      # The event's inputs are those of a run by hand, here or in the caller. So no schedule can repeat this choice.
      GHCRAWL_ACCEPT_LOSSES: ${{ github.event.inputs.accept_losses }}
      DAGSTER_DISABLE_TELEMETRY: 1
    steps:
      # This is the repository that holds the watch list.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      # This is ghcrawl, at the same commit as this file.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .ghcrawl
          persist-credentials: false

      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"

      - name: install
        working-directory: .ghcrawl
        run: |
          pip install --constraint constraints.txt uv
          uv --no-config pip install --system --constraint constraints.txt '.[notify]'

      # Dagster would let a committed .env override these variables, and an old manifest would pass for today's export.
      - name: tidy-checkout
        run: rm -rf .env repositories.csv.manifest.json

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
          START_OVER: ${{ github.event.inputs.start_over }}
        run: ghcrawl state restore

      - name: crawl-stars
        if: env.SCOPE == ''
        timeout-minutes: 330 # leaves the job time to store the state
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
        # With `exec`, since a timeout or a cancellation signals only the step's own process. Dagster imports from its
        # working directory first, which must therefore not be the caller's repository.
        run: >-
          exec dagster asset materialize -m ghcrawl_dagster.definitions --select '*' --working-directory "$RUNNER_TEMP"

      - name: sync-list-only
        id: sync-list-only
        if: env.SCOPE != ''
        timeout-minutes: 330
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
        run: exec ghcrawl sync

      # The stars come first in a sync, so a later part that fails does not cost the export. Its manifest has its date.
      - name: export-list-only
        if: ${{ !cancelled() && steps.sync-list-only.outcome != 'skipped' }}
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
        run: ghcrawl export --watched --output repositories.csv

      # The export comes first in a crawl's run, so a sync that fails or runs out of time does not cost it.
      - name: upload-csv
        if: always() && hashFiles('repositories.csv.manifest.json') != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: repositories
          path: |
            repositories.csv
            repositories.csv.manifest.json
          if-no-files-found: error
          retention-days: 14
          overwrite: true

      # This comes before the state is stored, because the state records what was sent.
      - name: write-digest
        if: ${{ !cancelled() && hashFiles('repositories.csv.manifest.json') != '' }}
        timeout-minutes: 5
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GHCRAWL_NOTIFY: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.GHCRAWL_NOTIFY || '' }}
        run: exec ghcrawl digest $SCOPE ${GHCRAWL_NOTIFY:+--notify} >> "$GITHUB_STEP_SUMMARY"

      # This runs however the crawl ended. Later runs look for this step by its name, as a sign that a history exists.
      - name: store-state
        id: store-state
        if: always() && env.ON_DEFAULT_BRANCH == 'true' && steps.restore-state.outcome == 'success'
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
          GITHUB_TOKEN: ${{ github.token }}
        run: ghcrawl state store

      - name: write-report
        id: write-report
        if: ${{ !cancelled() && hashFiles('repositories.csv.manifest.json') != '' }}
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
        run: ghcrawl report $SCOPE

      - name: upload-report
        if: ${{ !cancelled() && steps.write-report.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: report.html
          if-no-files-found: error
          retention-days: 14
          overwrite: true

      - name: write-site
        id: write-site
        if: ${{ !cancelled() && hashFiles('repositories.csv.manifest.json') != '' }}
        # A site that is too large fails the run only if it was to be published.
        continue-on-error: ${{ env.PUBLISH == '' }}
        env:
          DATABASE_URL: ${{ env.ON_DEFAULT_BRANCH == 'true' && secrets.DATABASE_URL || '' }}
        run: ghcrawl site $SCOPE --output "$RUNNER_TEMP/site"

      - name: upload-site
        if: ${{ !cancelled() && steps.write-site.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: site
          path: ${{ runner.temp }}/site
          include-hidden-files: true # A repository can be called .github.
          if-no-files-found: error
          retention-days: 2 # A private repository has little room for artifacts.
          overwrite: true

      - name: publish-site
        id: publish-site
        if: ${{ !cancelled() && steps.write-site.outcome == 'success' && env.PUBLISH != '' && env.ON_DEFAULT_BRANCH == 'true' }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          CALLER_PUBLISHES: ${{ inputs.publish }}
          WORKFLOW_REPOSITORY: ${{ job.workflow_repository }}
        run: .ghcrawl/.github/scripts/publish-site

      # Earlier versions of this workflow kept the state in artifacts, which are public in a public repository.
      - name: retire-artifacts
        id: retire-artifacts
        if: always() && steps.store-state.outcome == 'success'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: ghcrawl state retire-artifacts

      - name: request-deletion
        if: always() && steps.retire-artifacts.outputs.ids != ''
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ARTIFACT_IDS: ${{ steps.retire-artifacts.outputs.ids }}
        run: .ghcrawl/.github/scripts/start-workflow ghcrawl-delete-artifacts "$ARTIFACT_IDS"

      - name: notify-failure
        if: failure() && env.HAS_ADDRESSES == 'true' && env.ON_DEFAULT_BRANCH == 'true'
        env:
          GHCRAWL_NOTIFY: ${{ secrets.GHCRAWL_NOTIFY }}
        run: ghcrawl notify-failure
