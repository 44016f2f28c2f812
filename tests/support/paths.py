"""Directories that the tests read."""

from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).parents[2]
DOCS_DIRECTORY = PROJECT_DIRECTORY / "docs"
DATA_DIRECTORY = PROJECT_DIRECTORY / "tests" / "data"
