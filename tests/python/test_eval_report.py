"""`eval` on several models: where its images go, its table and its page."""

import re
import shutil

import pytest


@pytest.mark.parametrize("form", ["folder", "files", "glob", "data.yaml"])
def test_the_images_may_follow_the_models(result_of, demo_model, qat_model, few_scenes, tmp_path, form):
    (tmp_path / "images").mkdir()
    (tmp_path / "labels").mkdir()
    for image in few_scenes:
        shutil.copy(image, tmp_path / "images")
        shutil.copy(image.parents[1] / "labels" / f"{image.stem}.txt", tmp_path / "labels")
    (tmp_path / "data.yaml").write_text("version: 3\nparts_seen: 2\nval: images\n")
    images = {"folder": ["images"], "files": few_scenes, "glob": ["images/*.jpg"], "data.yaml": ["data.yaml"]}[form]
    result = result_of("eval", demo_model, qat_model, *(tmp_path / name for name in images), "--std", 255)
    assert (result["images"], len(result["models"])) == (3, 2)


def test_several_models_get_a_table_and_a_plot(detquant, demo_model, qat_model, scenes, tmp_path):
    odd = shutil.copy(qat_model, tmp_path / "<b>&.onnx")
    flags = "--labels", scenes.labels, "--limit", 4, "--std", 255, "--report", tmp_path / "page.html"
    for _ in range(2):
        done = detquant("eval", demo_model, odd, scenes.images, *flags)
        assert done.returncode == 0, done.stderr
    assert re.search(r"Summary +model +MB +ms +speed +mAP +change", done.stdout)
    assert re.search(rf"shapes.onnx +{demo_model.stat().st_size / 1e6:.2f} +[\d.]+ +1.00x +[\d.]+", done.stdout)
    page = (tmp_path / "page.html").read_text()
    assert page.count("<circle") == 2
    assert "<b>&" not in page
