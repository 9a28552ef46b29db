"""Pretrained networks, exported and quantised by the usual tools, against ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnxruntime.quantization import QuantFormat, QuantType

from onnx_models import both_outputs, computing_nodes, cosine, float_nodes, quantised

pytestmark = pytest.mark.full

CATS = range(281, 286)  # ImageNet's classes.
EXPORTERS = pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "torchscript"])


def export(network, example, folder, dynamo):
    import torch

    path = folder / "exported.onnx"
    torch.onnx.export(network.eval(), (torch.from_numpy(example),), path, input_names=["x"], dynamo=dynamo)
    return path


@EXPORTERS
def test_resnet18_in_float_and_as_qdq_int8(tmp_path, cat, dynamo):
    import timm

    exported = export(
        timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True), cat, tmp_path, dynamo
    )
    samples = [
        {"x": np.ascontiguousarray(view)} for view in (cat[..., ::-1], cat[..., ::-1, :], cat[:, ::-1])
    ]
    int8 = quantised(
        exported, samples, quant_format=QuantFormat.QDQ, activation_type=QuantType.QInt8, per_channel=True
    )
    assert computing_nodes(int8).count(("Convolution", "i8")) == 21
    assert float_nodes(int8) == ["Unary"]
    for path in exported, int8:
        [(ours, theirs)] = both_outputs(tmp_path, path, {"x": cat})
        print(f"{path.name}: cosine {cosine(ours, theirs):.6f}")
        assert cosine(ours, theirs) >= 0.99
        assert ours.argmax() in CATS


# Dynamic quantisation magnifies any difference in its inputs, so that model needs ONNX Runtime's fp32.
@pytest.mark.parametrize(("file", "precision"), [("model.onnx", "fp16"), ("model_quantized.onnx", "fp32")])
def test_minilm_embeds_sentences(tmp_path, file, precision):
    from huggingface_hub import hf_hub_download

    repository = "Xenova/all-MiniLM-L6-v2"
    path = hf_hub_download(repository, f"onnx/{file}")
    words = json.loads(Path(hf_hub_download(repository, "tokenizer.json")).read_bytes())["model"]["vocab"]
    sentences = [
        "a cat sleeps in the afternoon sun .",
        "the machine adds long rows of numbers , many at a time .",
    ]
    ids = np.zeros((2, 16), np.int64)
    for row, sentence in zip(ids, sentences, strict=True):
        tokens = [words[word] for word in f"[CLS] {sentence} [SEP]".split()]
        row[: len(tokens)] = tokens
    inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    [(ours, theirs)] = both_outputs(
        tmp_path, path, inputs, "--shape", "input_ids=2x16", "--precision", precision
    )
    worst = min(map(cosine, ours.reshape(32, -1), theirs.reshape(32, -1)))
    print(f"{file}: cosine {cosine(ours, theirs):.6f}, worst token {worst:.6f}")
    assert cosine(ours, theirs) >= 0.99


def test_flan_t5_encodes_a_sentence_although_its_activations_pass_fp16(tmp_path):
    import torch
    from transformers import AutoTokenizer, T5EncoderModel

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = T5EncoderModel.from_pretrained("google/flan-t5-small", attn_implementation="eager")

        def forward(self, ids, mask):
            return self.inner(input_ids=ids, attention_mask=mask).last_hidden_state

    sentence = "Translate to German: the ferry leaves the harbour at seven, whatever the weather."
    tokens = AutoTokenizer.from_pretrained("google/flan-t5-small")(sentence, return_tensors="pt")
    inputs = {"ids": tokens.input_ids, "mask": tokens.attention_mask}
    path = tmp_path / "encoder.onnx"
    torch.onnx.export(Encoder().eval(), tuple(inputs.values()), path, input_names=list(inputs))
    [(ours, theirs)] = both_outputs(tmp_path, path, {name: x.numpy() for name, x in inputs.items()})
    print(f"cosine {cosine(ours, theirs):.6f}")
    assert cosine(ours, theirs) >= 0.999
    figures = json.loads((tmp_path / "out" / "report.json").read_bytes())
    assert 0 < sum(layer["widened"] for layer in figures["layers"]) < len(figures["layers"]) / 4


def small_networks():
    import timm
    import torch
    from torch import nn

    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm, self.qkv = nn.Embedding(50, 32), nn.LayerNorm(32), nn.Linear(32, 96)
            self.gate, self.recur = nn.Linear(32, 64), nn.LSTM(32, 8, batch_first=True, bidirectional=True)

        def forward(self, tokens):
            x = self.embed(tokens)
            q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 4, 8)).permute(2, 0, 3, 1, 4).unbind()
            x = x + nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(
                1, 2
            ).flatten(2)
            a, b = self.gate(x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)).chunk(2, -1)
            return self.recur(nn.functional.silu(a) * b)[0]

    def upsampler():
        return nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"),
            nn.GroupNorm(2, 8),
            nn.PReLU(8),
            nn.ConvTranspose2d(8, 8, 4, 2, 1),
            nn.InstanceNorm2d(8, affine=True),
            nn.Upsample(scale_factor=1.5, mode="bilinear"),
            nn.PixelShuffle(2),
            nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        )

    def from_timm(name, **options):
        return lambda: timm.create_model(name, **options)

    random = np.random.default_rng(0)
    image = random.standard_normal((1, 3, 64, 64), np.float32)
    windows = {"img_size": 64, "window_size": 4, "embed_dim": 24, "depths": (2, 2), "num_heads": (2, 4)}
    return {
        "mobilenet_v3": (from_timm("mobilenetv3_small_050"), image),
        "convnext": (from_timm("convnext_atto", depths=(1, 1, 1, 1), ls_init_value=0.5), image),
        "vit": (from_timm("vit_tiny_patch16_224", img_size=64, depth=2), image),
        "swin": (from_timm("swin_tiny_patch4_window7_224", **windows), image),
        "decoder": (Decoder, random.integers(0, 50, (1, 9))),
        "upsampler": (upsampler, image[..., :12, :12].copy()),
    }


@EXPORTERS
@pytest.mark.parametrize("name", ["mobilenet_v3", "convnext", "vit", "swin", "decoder", "upsampler"])
def test_what_torch_exports(tmp_path, name, dynamo):
    import torch

    torch.manual_seed(0)
    make, example = small_networks()[name]
    path = export(make(), example, tmp_path, dynamo)
    [(ours, theirs)] = both_outputs(tmp_path, path, {"x": example}, "--precision", "fp32")
    assert np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max()
