"""The licences that the install adds to those of the conda packages."""

from pathlib import Path

import pytest

import detquant

LICENCES = Path(detquant.__file__).parent / "licenses"


@pytest.mark.parametrize(
    ("name", "holder", "terms"),
    [
        ("nanobind", "Wenzel Jakob", "Redistributions in binary form"),
        ("pugixml", "Arseny Kapoulkine", "Permission is hereby granted"),
        ("robin_map", "Thibaut Goetghebuer-Planchon", "Permission is hereby granted"),
        ("utf8_range", "Yibo Cai", "Permission is hereby granted"),
    ],
)
def test_a_licence_that_no_conda_package_brings_is_installed(name, holder, terms):
    text = (LICENCES / name / "LICENSE").read_text()
    assert holder in text
    assert terms in text
    assert holder in (LICENCES / "detquant" / "NOTICE").read_text()
