"""`python -m tscausalnn`."""

import sys

from tscausalnn.cli import main

if __name__ == "__main__":
    sys.exit(main())
