"""Runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = {
    file.stem: file
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef main(" in file.read_text()
}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
failed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0
sys.exit(failed)
