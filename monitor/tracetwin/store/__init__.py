"""The database: its tables, migrations and the queries that several parts share."""
