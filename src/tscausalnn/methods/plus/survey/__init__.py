"""Quick, coarse fits before the real one."""
