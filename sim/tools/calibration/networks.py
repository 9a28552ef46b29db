"""Rebuilds the measured networks as ONNX files, from their constructors and with no download."""

import ast
import hashlib
import runpy
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from measurements import Network

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
DETR_SIDE = 640
OPSET = 20
CHANNELS_LAST = {"NHWC input", "channel-last input"}


def construct(call: str, definitions: Path) -> Any:
    """The column is text from elsewhere, so it is parsed and never evaluated."""
    import timm
    import torchvision
    import transformers

    def build(node: ast.expr) -> Any:
        if isinstance(node, ast.Constant | ast.List):
            return ast.literal_eval(node)
        if not isinstance(node, ast.Call):
            return build(ast.Call(node, [], []))
        path = ast.unparse(node.func)
        name = path.rpartition(".")[2]
        arguments = map(build, node.args)
        options = {keyword.arg: build(keyword.value) for keyword in node.keywords if keyword.arg}
        if path.startswith("torchvision.models."):
            return torchvision.models.get_model(name, **options)
        if path.startswith("networks."):
            return runpy.run_path(str(definitions))[name](*arguments, **options)
        if path == "timm.create_model":
            return timm.create_model(*arguments, **options)
        return getattr(transformers, name)(*arguments, **options)

    return build(ast.parse(call, mode="eval").body)


def as_if_trained(body: Any) -> None:
    """A new network has zero biases, equal norms and a zero head, which an exporter would merge or drop."""
    import torch

    for parameter in body.parameters():
        if parameter.min() == parameter.max():
            parameter.data += 0.02 * torch.randn_like(parameter)


def before(image: Any, changes: tuple[str, ...]) -> Any:
    import torch

    if CHANNELS_LAST & set(changes):
        image = image.movedim(-1, 1)
    if "channels reversed" in changes:
        image = image[:, [2, 1, 0]]
    if "in-graph (x-mean)/std" in changes:
        by_channel = [3] + [1] * (image.dim() - 2)
        mean, deviation = (torch.tensor(x).view(1, *by_channel) for x in (IMAGENET_MEAN, IMAGENET_DEVIATION))
        image = (image - mean) / deviation
    return 2 * image - 1 if "in-graph 2x-1" in changes else image


def after(result: Any, changes: tuple[str, ...]) -> Any:
    import torch

    if "argmax over 21 classes and cast to uint8 appended" in changes:
        return result["out"].argmax(1).to(torch.uint8)
    if "softmax over classes then max and argmax, boxes to xyxy and scaled" in changes:
        scores, labels = result.logits.softmax(-1)[..., :-1].max(-1)
        centre, size = result.pred_boxes.split(2, -1)
        return torch.cat([centre - size / 2, centre + size / 2], -1) * DETR_SIDE, scores, labels
    return result.movedim(1, -1) if "NHWC output" in changes else getattr(result, "logits", result)


def with_changes(body: Any, network: Network) -> tuple[Any, tuple[Any, ...]]:
    """The module that was timed, and an example of its inputs."""
    import torch

    changes, shapes = network.changes, network.input_shapes
    examples = [torch.rand(shape) for shape in shapes]
    if len(shapes) > 1:  # Tokens come first, and a position last.
        examples[0], examples[-1] = (torch.ones(shapes[at], dtype=torch.int32) for at in (0, -1))
    if CHANNELS_LAST & set(changes):
        examples[0] = examples[0].movedim(1, -1).contiguous()

    class Timed(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.body = body

        def forward(self, first: Any, *others: Any) -> Any:
            if "full MLM head then gather of one position and argmax" in changes:
                mask, position = others
                return self.body(first, attention_mask=mask).logits[0].index_select(0, position).argmax(-1)
            return after(self.body(before(first, changes), *others), changes)

    return Timed(), tuple(examples)


def export(network: Network, definitions: Path, path: Path) -> None:
    import torch

    torch.manual_seed(0)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        body = construct(network.constructor, definitions)
        as_if_trained(body)
        module, example = with_changes(body, network)
        # The fused attention of PyTorch's inference mode has no ONNX form.
        torch.backends.mha.set_fastpath_enabled(False)
        partial = path.with_suffix(".partial")
        torch.onnx.export(module.eval(), example, partial, opset_version=OPSET, dynamo=False)
    partial.rename(path)


def onnx_file(network: Network, definitions: Path, cache: Path) -> Path:
    """Exported once for each recipe. `definitions` has the networks that no package constructs."""
    tools = [version(package) for package in ("timm", "torch", "torchvision", "transformers")]
    recipe = repr((network, tools, ast.dump(ast.parse(Path(__file__).read_text()))))
    path = cache / f"{network.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.onnx"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        export(network, definitions, path)
    return path
