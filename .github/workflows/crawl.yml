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
        description: Ignore the saved state and begin a new history
        type: boolean
        default: false

permissions: {}

env:
  GHCRAWL_FORMER_BRANCH: ${{ vars.GHCRAWL_FORMER_BRANCH }} # whose states to trust after the default was renamed

concurrency:
  group: crawl
  cancel-in-progress: false

jobs:
  crawl:
    runs-on: ubuntu-24.04
    timeout-minutes: 358
    permissions:
      contents: read
      actions: read # to fetch an earlier run's state
    outputs:
      saved: ${{ steps.upload-state.outcome == 'success' }}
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
      # Optional. A hosted database takes the place of the service and of the state artifacts.
      DATABASE_URL: ${{ secrets.DATABASE_URL }}
      GHCRAWL_TARGET: ${{ inputs.target || vars.GHCRAWL_TARGET }}
      GHCRAWL_QUERY: ${{ inputs.query || vars.GHCRAWL_QUERY }}
      GHCRAWL_STALE_HOURS: ${{ vars.GHCRAWL_STALE_HOURS }}
      GHCRAWL_DETAILS: ${{ vars.GHCRAWL_DETAILS }}
      GHCRAWL_DETAILS_DAYS: ${{ vars.GHCRAWL_DETAILS_DAYS }}
      GHCRAWL_WATCH: ${{ vars.GHCRAWL_WATCH }}
      GHCRAWL_ACTIVITY: ${{ vars.GHCRAWL_ACTIVITY }}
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
        if: env.DATABASE_URL == ''
        run: |
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install -y postgresql-client-15

      - name: setup-postgres
        run: ghcrawl setup-db

      - name: find-state
        id: find-state
        if: env.DATABASE_URL == ''
        env:
          GITHUB_TOKEN: ${{ github.token }}
          START_OVER: ${{ inputs.start_over }}
        run: python .github/scripts/state.py find

      - name: restore-state
        if: steps.find-state.outputs.fetched
        run: ghcrawl restore ghcrawl.dump

      - name: crawl-stars
        id: crawl-stars
        timeout-minutes: 330 # leaves the job time to save the state
        env:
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

      - name: write-report
        if: always() && steps.upload-csv.outcome == 'success'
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

      # However the crawl ended, but only if it began: it is skipped when the state could not be restored.
      - name: save-state
        id: save-state
        if: always() && steps.find-state.outputs.save == 'true' && steps.crawl-stars.outcome != 'skipped'
        run: ghcrawl backup ghcrawl.dump

      - name: upload-state
        id: upload-state
        if: always() && steps.save-state.outcome == 'success'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ghcrawl-state
          path: ghcrawl.dump
          if-no-files-found: error
          compression-level: 0
          overwrite: true

  prune:
    needs: crawl
    if: always() && needs.crawl.outputs.saved == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      actions: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: .github/scripts

      - name: prune-states
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: python3 .github/scripts/state.py prune
