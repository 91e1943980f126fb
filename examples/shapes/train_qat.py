"""Fine-tunes shapes.onnx with quantization in the loop, and writes shapes.qat.onnx. Needs what train.py needs.

As in TensorRT's recipe, which SuperGradients follows, each convolution rounds its input and its weights to symmetric
int8, and nothing else is rounded.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from network import Detector, Network, cells
from scenes import NAMES, draw_scene
from train import BATCH, INPUT_SIZE, TRAINING_SIZE, as_batch, detection_loss, export

FLOAT_MODEL = Path(__file__).with_name("shapes.onnx")


class RoundingConv(nn.Module):
    """Its first batch sets the input's scale."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        self.input_scale: float | None = None
        self.register_buffer("scales", conv.weight.detach().abs().amax(dim=(1, 2, 3)) / 127)
        self.register_buffer("zeros", torch.zeros(conv.out_channels, dtype=torch.int32))

    def forward(self, features: Tensor) -> Tensor:
        self.input_scale = self.input_scale or float(features.detach().abs().max()) / 127
        features = torch.fake_quantize_per_tensor_affine(features, self.input_scale, 0, -128, 127)
        weights = torch.fake_quantize_per_channel_affine(self.conv.weight, self.scales, self.zeros, 0, -128, 127)
        result: Tensor = conv2d(features, weights, self.conv.bias, self.conv.stride, self.conv.padding)
        return result


def load_float_network() -> Network:
    """The file has its batch normalisations folded, so here they start as the bias alone."""
    graph = onnx.load(FLOAT_MODEL).graph
    tensors = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    stored = (node.input[1:] for node in graph.node if node.op_type == "Conv")
    network = Network(len(NAMES))
    network.eval()
    layers: list[nn.Module] = []
    kinds = nn.Conv2d, nn.BatchNorm2d
    hooks = [m.register_forward_pre_hook(lambda m, _: layers.append(m)) for m in network.modules() if type(m) in kinds]
    network(torch.zeros(1, 3, TRAINING_SIZE, TRAINING_SIZE))
    for hook in hooks:
        hook.remove()
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            layer.weight.data, bias = (tensors[name] for name in next(stored))
        if layer.bias is not None:
            layer.bias.data = bias
    return network


def train(steps: int) -> Network:
    network = load_float_network()
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Conv2d):
                setattr(parent, name, RoundingConv(child))
    rng = np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-5)
    for _ in range(steps):
        scenes = [draw_scene(rng, TRAINING_SIZE, TRAINING_SIZE) for _ in range(BATCH)]
        loss = detection_loss(
            network(as_batch([scene.image for scene in scenes])), scenes, *cells(TRAINING_SIZE, TRAINING_SIZE)
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--output", type=Path, default=FLOAT_MODEL.with_name("shapes.qat.onnx"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    export(Detector(train(arguments.steps), len(NAMES), INPUT_SIZE), INPUT_SIZE, NAMES, arguments.output)


if __name__ == "__main__":
    main()
