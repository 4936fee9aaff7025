"""The sync of a watch list: the runner, the list of parts, and a reader for each part. It commits nothing itself."""
