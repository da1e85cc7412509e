"""Compare `schedweb parse --json` with what Nomad made of the same job files.

Each NAME.nomad.hcl in the folder has a NAME.expected.json, and perhaps a NAME.vars.hcl. A file
matches when both refuse it on the same line, or when every value of Nomad's that is not empty is
the same in ours. We may add defaults, but no constraint, group, port or the like.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from conformance.machines import Json
from tests.servers import Site

LANGUAGE_CASES = Path(__file__).parent / "cases" / "language"
NEVER_ADDED = {
    *("Constraints", "Affinities", "Spreads", "SpreadTarget", "TaskGroups", "Tasks", "Lifecycle"),
    *("Networks", "ReservedPorts", "DynamicPorts", "Volumes", "Devices"),
    *("Periodic", "ParameterizedJob"),
}


def differences(nomad: Any, ours: Any, at: str = "Job") -> Iterator[str]:
    if isinstance(nomad, dict) and isinstance(ours, dict):
        for key in nomad | ours:
            if key in nomad:
                yield from differences(nomad[key], ours.get(key), f"{at}.{key}")
            elif key in NEVER_ADDED and ours[key]:
                yield f"{at}.{key}: Nomad has none, we have {ours[key]!r:.100}"
    elif isinstance(nomad, list) and isinstance(ours, list):
        if len(nomad) != len(ours):
            yield f"{at}: Nomad has {len(nomad)} items, we have {len(ours)}"
        else:
            for index, item in enumerate(nomad):
                yield from differences(item, ours[index], f"{at}[{index}]")
    elif nomad in (None, ""):
        return
    elif nomad != ours or isinstance(nomad, bool) != isinstance(ours, bool):
        yield f"{at}: Nomad has {nomad!r:.100}, we have {ours!r:.100}"


def mismatch(expected: Json, answer: Json) -> str | None:
    """Say how our answer first differs from Nomad's, if it does."""
    errors = answer.get("errors")
    if "error" not in expected:
        if errors:
            return f"Nomad accepts it; we say: {errors[0]}"
        return next(differences(expected["Job"], answer["job"]), None)
    if not errors:
        return f"we accept it; Nomad says: {expected['error']}"
    lines = [expected["line"], *expected.get("other_lines", [])]
    if lines != [None] and errors[0].get("line") not in lines:
        return f"Nomad refuses line {expected['line']}; we say: {errors[0]}"
    return None


def parse(files: list[Path], *options: str) -> dict[Path, Json]:
    command = [*Site.command, "parse", "--json", *options, *map(str, files)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    answers = {Path(a["file"]): a for a in map(json.loads, done.stdout.split("\n")[:-1])}
    if done.returncode not in (0, 1) or answers.keys() != set(files):
        sys.exit(f"schedweb parse did not answer for every file:\n{done.stderr}")
    return answers


def beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name.removesuffix(".nomad.hcl") + suffix)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.job_files", description=__doc__)
    parser.add_argument("--folder", type=Path, default=LANGUAGE_CASES, help="other job files")
    folder = parser.parse_args().folder
    files = sorted(f for f in folder.rglob("*.nomad.hcl") if beside(f, ".expected.json").exists())
    if not files:
        parser.error(f"there are no job files with expected results under {folder}")

    plain = [file for file in files if not beside(file, ".vars.hcl").exists()]
    answers = parse(plain) if plain else {}
    for file in set(files) - set(plain):
        answers |= parse([file], "--var-file", str(beside(file, ".vars.hcl")))
    matched = 0
    for file in files:
        expected = json.loads(beside(file, ".expected.json").read_bytes())
        if problem := mismatch(expected, answers[file]):
            print(f"FAIL {file}: {problem}")
        else:
            matched += 1
    print(f"{matched} of {len(files)} job files are read as Nomad reads them")
    return int(matched < len(files))


if __name__ == "__main__":
    sys.exit(main())
