"""How a results folder is laid out and stored: its schema, its migrations, and where its source files are."""
