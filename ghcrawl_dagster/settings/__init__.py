"""The settings, which come from environment variables.

Start with `environment`, which defines `Settings`. `variables` parses single values, and `env_file` loads a file of
variables. Each other module reads one group of them.
"""
