"""What leaves the database: exports, the HTML report and the summary of a crawl."""
