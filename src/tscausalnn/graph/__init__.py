"""The result of a method: its tables, metrics, storage and exports."""
