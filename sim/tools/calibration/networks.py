"""Rebuilds the measured networks as ONNX files, from their constructors and with no download."""

import ast
import hashlib
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from measurements import Network

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
OPSET = 20


def construct(call: str) -> Any:
    """The column is text from elsewhere, so it is parsed and never evaluated."""
    import torchvision
    import transformers

    def build(node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if not isinstance(node, ast.Call):
            return build(ast.Call(node, [], []))
        path = ast.unparse(node.func)
        name = path.rpartition(".")[2]
        options = {keyword.arg: build(keyword.value) for keyword in node.keywords if keyword.arg}
        if path.startswith("torchvision.models."):
            return torchvision.models.get_model(name, **options)
        return getattr(transformers, name)(*map(build, node.args), **options)

    return build(ast.parse(call, mode="eval").body)


def as_if_trained(body: Any) -> None:
    """A new network has zero biases, equal norms and a zero head, which an exporter would merge or drop."""
    import torch

    for parameter in body.parameters():
        if parameter.min() == parameter.max():
            parameter.data += 0.02 * torch.randn_like(parameter)


def with_changes(body: Any, network: Network) -> tuple[Any, tuple[Any, ...]]:
    """The module that was timed, and an example of its inputs."""
    import torch

    class Picture(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.body = body

        def forward(self, image: Any) -> Any:
            if "NHWC input" in network.changes:
                image = image.permute(0, 3, 1, 2)
            if "in-graph (x-mean)/std" in network.changes:
                mean, deviation = (
                    torch.tensor(x).view(1, 3, 1, 1) for x in (IMAGENET_MEAN, IMAGENET_DEVIATION)
                )
                image = (image - mean) / deviation
            if "in-graph 2x-1" in network.changes:
                image = 2 * image - 1
            scores = self.body(image)
            if "argmax over 21 classes and cast to uint8 appended" in network.changes:
                return scores["out"].argmax(1).to(torch.uint8)
            return scores

    class MaskedWord(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.body = body

        def forward(self, tokens: Any, mask: Any, position: Any) -> Any:
            return self.body(tokens, attention_mask=mask).logits[0].index_select(0, position).argmax(-1)

    if "full MLM head then gather of one position and argmax" in network.changes:
        tokens, mask, position = network.input_shapes
        whole = torch.int32
        return MaskedWord(), (
            torch.ones(tokens, dtype=whole),
            torch.ones(mask),
            torch.ones(position, dtype=whole),
        )
    [(batch, channels, height, width)] = network.input_shapes
    is_nhwc = "NHWC input" in network.changes
    return Picture(), (torch.rand((batch, height, width, channels) if is_nhwc else network.input_shapes[0]),)


def export(network: Network, path: Path) -> None:
    import torch

    torch.manual_seed(0)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        body = construct(network.constructor)
        as_if_trained(body)
        module, example = with_changes(body, network)
        # The fused attention of PyTorch's inference mode has no ONNX form.
        torch.backends.mha.set_fastpath_enabled(False)
        partial = path.with_suffix(".partial")
        torch.onnx.export(module.eval(), example, partial, opset_version=OPSET, dynamo=False)
    partial.rename(path)


def onnx_file(network: Network, cache: Path) -> Path:
    """Exported once for each recipe."""
    tools = [version(package) for package in ("torch", "torchvision", "transformers")]
    recipe = repr((network, tools, ast.dump(ast.parse(Path(__file__).read_text()))))
    path = cache / f"{network.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.onnx"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        export(network, path)
    return path
