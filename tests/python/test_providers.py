"""--provider, on a build of ONNX Runtime that has only the CPU."""

import onnxruntime
import pytest


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="this build has CUDA")
@pytest.mark.parametrize(
    ("verb", "provider", "advice"),
    [
        ("detect", "cuda", "pip install onnxruntime-gpu"),
        ("eval", "TensorrtExecutionProvider", "pip install onnxruntime-gpu"),
        ("quantize", "cuda", "pip install onnxruntime-gpu"),
        ("bench", "cdua", "Check the spelling"),
    ],
)
def test_a_missing_provider_is_refused(detquant, demo_model, scenes, tmp_path, verb, provider, advice):
    data = {
        "detect": [scenes.images],
        "eval": ["--images", scenes.images, "--labels", scenes.labels],
        "quantize": [scenes.images, "--precision", "fp16", "--limit", 12],
        "bench": [],
    }[verb]
    done = detquant(verb, demo_model, *data, "--provider", provider, cwd=tmp_path)
    assert done.returncode == 2
    assert f"has no provider '{provider}'" in done.stderr
    assert advice in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_cpu_provider_is_the_default(detections, demo_model, few_scenes):
    (usual,), (named,) = (detections(demo_model, few_scenes[:1], *flags) for flags in ([], ["--provider", "CPU"]))
    assert len(usual) > 0
    assert named.tolist() == usual.tolist()
