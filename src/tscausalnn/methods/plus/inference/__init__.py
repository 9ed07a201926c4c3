"""Tests on the rows: the evidence for each link, the error rate, and which arrows are sure."""
