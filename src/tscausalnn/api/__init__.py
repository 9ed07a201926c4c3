"""The entry points: each checks its question once, reads the table, and runs a method."""
