"""The digest: a short summary of a period, as Markdown, and its delivery to chats and mailboxes."""
