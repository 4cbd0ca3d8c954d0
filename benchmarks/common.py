"""What the benchmarks share."""

import os
import warnings
from pathlib import Path

import biasaudit as ba

DATA = Path(os.environ.get("BIASAUDIT_TEST_DATA", Path(__file__).parents[2] / "shared/data"))

warnings.simplefilter("ignore", ba.InputWarning)
