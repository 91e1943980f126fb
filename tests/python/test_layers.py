"""The includes under src/ follow the order of folders in docs/architecture.md."""

import re


def test_a_folder_includes_only_those_above_it(checkout):
    order = re.findall(r"^\| `([a-z0-9]+)` \|", (checkout / "docs" / "architecture.md").read_text(), re.MULTILINE)
    source = checkout / "src"
    assert sorted(order) == sorted(folder.name for folder in source.iterdir())
    for path in source.rglob("*.[ch]pp"):
        allowed = {"detquant", *order[: order.index(path.relative_to(source).parts[0]) + 1]}
        assert set(re.findall(r'#include "([a-z0-9]+)/', path.read_text())) <= allowed, path
