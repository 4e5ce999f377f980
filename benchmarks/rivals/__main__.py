"""`python -m benchmarks.rivals NAME FOLDER` prints the three H as JSON."""

import json
import sys
from pathlib import Path

from benchmarks.rivals import RIVALS

name, folder = sys.argv[1:]
print(json.dumps(RIVALS[name].run(Path(folder)).h))
