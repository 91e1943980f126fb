"""Installs the packages that a conda environment file names, and none of their dependencies, with no conda client."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler
import yaml


async def install(environment_file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(environment_file.read_text())
    specs = [rattler.MatchSpec(line) for line in environment["dependencies"]]
    # Solving, rather than taking the newest of each, picks builds that were made against each other.
    solution = await rattler.solve(environment["channels"], specs, virtual_packages=rattler.VirtualPackage.detect())
    named = [record for record in solution if any(spec.matches(record) for spec in specs)]
    await rattler.install(named, prefix, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    parser.add_argument("prefix", type=Path)
    arguments = parser.parse_args()
    asyncio.run(install(arguments.environment, arguments.prefix))
    # rattler's threads outlive the install, and now and then crash the interpreter as it shuts down.
    os._exit(0)
