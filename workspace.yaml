load_from:
  - python_module: ghcrawl_dagster.definitions
