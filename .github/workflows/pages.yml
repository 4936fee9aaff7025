# Deploys the site that a run of crawl.yml left as an artifact. This replaces the repository's whole Pages site.
# It is a workflow of its own so that only those who publish on Pages grant its permissions.
name: pages

on:
  workflow_call:
  repository_dispatch:
    types: [ghcrawl-deploy-pages]

permissions: {}

concurrency:
  group: ghcrawl-pages
  cancel-in-progress: false

jobs:
  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read # to download the site
      pages: write # to deploy it
      id-token: write # to prove to Pages where the deployment comes from
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - name: download-site
        env:
          GH_TOKEN: ${{ github.token }}
          RUN_ID: ${{ github.event.action == 'ghcrawl-deploy-pages' && github.event.client_payload.ids || github.run_id }}
        run: gh run download --repo "$GITHUB_REPOSITORY" --name site --dir site -- "$RUN_ID"

      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          name: github-pages-${{ github.run_attempt }} # A deployment fails if two artifacts have its name.
          path: site
          include-hidden-files: true

      - id: deploy
        uses: actions/deploy-pages@368f82528645a54fb793d4d04e342629a3f51346 # v5.0.1
        with:
          artifact_name: github-pages-${{ github.run_attempt }}
