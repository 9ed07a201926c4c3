"""Statistics that the reader and the methods share. They take and give arrays."""
