"""SQLite, its migrations, and all SQL."""
