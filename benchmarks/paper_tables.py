"""Rewrite the tables in docs/paper.md from a folder of `tscausalnn reproduce`, making the fits that it lacks.

python -m benchmarks.paper_tables FOLDER [--real-data DIR]
"""

import argparse
import sys
from pathlib import Path

from benchmarks.pages import DOCS, rewrite
from tscausalnn.reproduction import reproduce


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--real-data", type=Path, help="holds the TKE and Arctic files; by default they are downloaded")
    arguments = parser.parse_args()

    result = reproduce(arguments.folder, real_data=arguments.real_data)
    if result.failures:
        sys.exit("\n".join(["The page is unchanged.", *dict.fromkeys(result.failures.values())]))
    rewrite(DOCS / "paper.md", "tables", result.to_markdown())
    print(f"Made {result.fitted} fits, kept {result.resumed}, and rewrote the tables in docs/paper.md.")


if __name__ == "__main__":
    main()
