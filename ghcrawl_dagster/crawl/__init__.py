"""Planning and reading. It opens no connection: it is given something that can search, and a store."""
