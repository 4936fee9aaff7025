"""The part of a sync that copies releases, their files and the download counts."""
