"""Run the code of the manual: python .ci/run_manual.py README.md docs/*.md examples/*.py

Each file runs in an empty folder and a process of its own. A page's `python` and `bash` blocks run in
order, and its `python` blocks share their variables. Output is shown on failure, or with --show.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from markdown_it import MarkdownIt


def page_as_script(page: Path) -> str:
    """Return a script that runs a page's blocks, with tracebacks that give the page's own line numbers."""
    lines = ["import subprocess as _subprocess"]
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        language = token.info.strip() if token.type == "fence" else None
        if language in ("python", "bash"):
            code = "\n" * (token.map[0] + 1) + token.content
            lines.append(
                f"exec(compile({code!r}, {str(page)!r}, 'exec'))"
                if language == "python"
                else f"_subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
            )
    return "\n".join(lines)


def run(path: Path, show: bool) -> bool:
    arguments = ["-c", page_as_script(path.resolve())] if path.suffix == ".md" else [path.resolve()]
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            [sys.executable, "-u", *arguments],
            cwd=folder,
            env=os.environ | {"PATH": search_path, "MPLBACKEND": "Agg"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    passed = result.returncode == 0
    if show or not passed:
        print(result.stdout)
    print(f"{'ok' if passed else 'FAILED':7}{time.perf_counter() - started:5.0f} s  {path}", flush=True)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    results = [run(path, options.show) for path in options.files]
    sys.exit(not all(results))
