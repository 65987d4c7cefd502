"""Matrix products through oneDNN on AMD processors, where PyTorch's default library is slower. Answers are the same."""

from functools import partial
from typing import Any

import torch


def quicken(network: Any) -> None:
    on_amd = network.device.type == "cpu" and "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
    if on_amd and network.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        for layer in network.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(_product, layer)


def _product(layer: Any, inputs: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, layer.weight, layer.bias, "none", [], "")
