"""The values of a crawl: its ranges, its record and its verdict."""
