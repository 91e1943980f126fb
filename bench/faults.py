"""Runs `compare` on the pairs that shared/cases/faults.py builds, and counts how often its first finding is right."""

import argparse
import json
import subprocess
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each as faults.py wrote it")
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--command", default="detquant")
    parser.add_argument("--only", nargs="+", help="the cases to run")
    args = parser.parse_args()
    culprits, causes, alone, controls, seconds = [], [], [], [], []
    for folder in args.folders:
        for case in json.loads((folder / "cases.json").read_text())["cases"]:
            if args.only and case["name"] not in args.only:
                continue
            pair = [folder / case["files"][side] for side in ("source", "converted")]
            start = time.perf_counter()
            done = subprocess.run(
                [args.command, "compare", *pair, args.images, "--limit", "8", "--json", "--quiet"],
                capture_output=True,
                text=True,
            )
            seconds.append(time.perf_counter() - start)
            findings = json.loads(done.stdout or '{"findings": []}')["findings"]
            first = findings[0] if findings else {}
            if case["cause"]:
                culprits.append(
                    all(first.get(f"{side}_tensor") == place["tensor"] for side, place in case["culprit"].items())
                )
                causes.append(first.get("cause") == case["cause"])
                alone.append(len(findings) == 1)
                right = culprits[-1] and causes[-1] and alone[-1]
            else:
                controls.append(right := done.returncode == 0)
            found = [(one["cause"], one["source_tensor"], one["effect"]) for one in findings[:3]]
            said = "" if right else f"WRONG {found} {done.stderr.strip()}"
            print(f"{folder.name} {case['name']} {seconds[-1]:.1f} s {said}", flush=True)
    for title, results in (
        ("culprit", culprits),
        ("cause", causes),
        ("no other finding", alone),
        ("controls cleared", controls),
    ):
        print(f"{title}: {sum(results)} of {len(results)}")
    print(f"slowest: {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
