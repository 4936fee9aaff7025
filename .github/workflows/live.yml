# Tries ghcrawl against GitHub itself, so that a change there is noticed. It uses a private server that ends with the
# job, and neither reads nor writes the history of crawl.yml.
name: live

on:
  schedule:
    - cron: "43 14 * * 1" # hours after the daily crawl, with which it shares the repository's rate limit
  workflow_dispatch:

permissions: {}

concurrency:
  group: live
  cancel-in-progress: false

jobs:
  live:
    if: github.event_name != 'schedule' || !github.event.repository.fork
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read # to check out the code
    env:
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
        id: install
        run: |
          pip install --constraint constraints.txt .
          .ci/require initdb postgresql postgresql@15

      # github.com has everything that ghcrawl uses, so here a warning fails too, unless it is only about latency.
      - name: doctor
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          ghcrawl doctor --json | tee doctor.json
          python - <<'END'
          import json, sys
          checks = json.load(open("doctor.json"))["checks"]
          amiss = [check for check in checks if check["outcome"] != "ok" and check["check"] != "Latency"]
          sys.exit("\n".join(f"{check['check']}: {check['message']}" for check in amiss) or 0)
          END

      # The target exceeds search's cap, so that the crawl has to split its population.
      - name: crawl
        id: crawl
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: ghcrawl crawl --target 1500 --query 'stars:100..1000'

      # The second sync reads only what has changed, which takes other queries than the first.
      - name: sync
        if: ${{ !cancelled() && steps.crawl.outcome == 'success' }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          ghcrawl sql --output live.csv "select owner || '/' || name as repository from repositories
            where not is_archived order by star_count desc, created_at limit 5"
          since=$(python -c 'from datetime import date, timedelta; print(date.today() - timedelta(days=90))')
          ghcrawl sync --watch live.csv --releases --contributors --activity --since "$since"
          ghcrawl sync --watch live.csv --releases --contributors --activity --since "$since"

      - name: rejected-token
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          GITHUB_TOKEN: not-a-token
        run: |
          status=0
          ghcrawl doctor > rejected.txt || status=$?
          cat rejected.txt
          [ "$status" = 1 ]
          grep --quiet 'GitHub rejects GITHUB_TOKEN' rejected.txt
