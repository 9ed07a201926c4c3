"""The types that every part shares: the table, the question, the answer and the fitted equations."""
