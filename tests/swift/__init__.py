"""The method's modules import each other by plain name, as they do in its image."""

import runpy
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "methods" / "swift"
sys.path.append(str(FOLDER))
Scorer = runpy.run_path(str(FOLDER / "score.py"))["Scorer"]  # every method has a score.py
