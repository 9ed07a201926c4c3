"""Other authors' methods, behind the same interface."""
