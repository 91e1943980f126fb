"""Times a step of `--effort thorough` on a YOLOv5 beside the same step in PyTorch, with all of this CPU's threads."""

from __future__ import annotations

import time
from collections.abc import Callable

import onnx
import torch
from torch.nn import functional

from harness import Harness, print_table

BATCH = (4, 3, 640, 640)
# Both runs have the same checks and fits, so their difference is the steps alone.
STEP_COUNTS = (16, 48)
TIMED_STEPS = 4


class Network:
    """An ONNX graph up to its last convolutions, with a learned scale for each channel wherever detquant rounds."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.input = graph.input[0].name
        last = max(index for index, node in enumerate(graph.node) if node.op_type == "Conv")
        self.nodes = list(graph.node)[: last + 1]
        arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        layers = [node for node in self.nodes if node.op_type == "Conv"]
        self.weights = {name: torch.tensor(arrays[name]) for node in layers for name in node.input[1:]}
        self.scales: dict[str, torch.Tensor] = {}

    def rounded(self, name: str, values: torch.Tensor) -> torch.Tensor:
        channels = values.shape[1]
        if name not in self.scales:
            self.scales[name] = torch.full([channels], 0.1, requires_grad=True)
        zero_points = torch.full([channels], 128.0)
        return torch._fake_quantize_learnable_per_channel_affine(values, self.scales[name], zero_points, 1, 0, 255)

    def __call__(self, pixels: torch.Tensor, rounds: bool) -> list[torch.Tensor]:
        values, ends = {self.input: pixels, **self.weights}, []
        for node in self.nodes:
            if not node.input or node.input[0] not in values:
                continue
            if node.op_type == "Reshape":
                ends.append(values[node.input[0]])
            elif node.op_type in OPERATORS:
                settings = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
                result = OPERATORS[node.op_type]([values[name] for name in node.input if name in values], settings)
                is_rounded = rounds and node.op_type in ("Conv", "Sigmoid", "Mul", "Add")
                values[node.output[0]] = self.rounded(node.output[0], result) if is_rounded else result
        return [*ends, values[self.nodes[-1].output[0]]]


OPERATORS: dict[str, Callable[..., torch.Tensor]] = {
    "Conv": lambda x, settings: functional.conv2d(x[0], x[1], x[2], settings["strides"], settings["pads"][:2]),
    "MaxPool": lambda x, settings: functional.max_pool2d(x[0], settings["kernel_shape"], 1, settings["pads"][:2]),
    "Resize": lambda x, _: functional.interpolate(x[0], scale_factor=2),
    "Concat": lambda x, _: torch.cat(x, 1),
    "Sigmoid": lambda x, _: torch.sigmoid(x[0]),
    "Mul": lambda x, _: x[0] * x[1],
    "Add": lambda x, _: x[0] + x[1],
}


def seconds_in_pytorch(network: Network, learns_weights: bool) -> float:
    pixels = torch.rand(BATCH)
    network(pixels, rounds=True)
    weights, scales = list(network.weights.values()), list(network.scales.values())
    for tensor in weights:
        tensor.requires_grad_(learns_weights)
    for tensor in scales:
        tensor.requires_grad_(not learns_weights)
    optimiser = torch.optim.Adam(weights if learns_weights else scales, lr=1e-5)
    times = []
    for _ in range(TIMED_STEPS):
        start = time.perf_counter()
        with torch.no_grad():
            right = network(pixels, rounds=False)
        optimiser.zero_grad()
        torch.stack(list(map(functional.huber_loss, network(pixels, rounds=True), right))).sum().backward()
        optimiser.step()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    harness = Harness(__doc__)
    model = next(iter(harness.models))
    short, long = (
        harness.quantize(model, f"steps{count}", ["--effort", "thorough", "--steps", str(count)])["training"]
        for count in STEP_COUNTS
    )
    ours = (long["seconds"] - short["seconds"]) / (long["steps"] - short["steps"])
    network = Network(onnx.load(harness.path(model, "float")).graph)
    # Half of the steps learn the scales, and half the weights.
    theirs = (seconds_in_pytorch(network, False) + seconds_in_pytorch(network, True)) / 2
    row = [f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]
    print_table("Seconds for a step of four images", ["detquant", f"PyTorch {torch.__version__}", "Speed-up"], [row])


if __name__ == "__main__":
    main()
