"""With no --precision, floats are right whatever their range, or the run fails. ONNX Runtime is the judge."""

import numpy as np
import pytest

import awkward_floats
from awkward_floats import ALLOWED_ERROR, LOWEST_FLOAT, agrees
from harness import hexlane, report
from onnx_models import Net, both_outputs, input_arguments, runtime_outputs, written_outputs

LAST = np.array([-1])
ULTRAFACE = "onnx/Ultraface.version-RFB-320.onnx"


def floats(*rows):
    return np.array(rows, np.float32)


def normalize(net):
    x = net.input(np.concatenate([np.zeros((1, 8), np.float32), net.normal(1, 8)]))
    return net("Div", x, net("Clip", net("ReduceL2", x, LAST), 1e-12))


def log_clamp(net):
    return net("Log", net("Clip", net.input(floats(0, 1e-9, 1e-3, 1)), 1e-10))


def log_floor(net):
    return net("MatMul", net("Log", net("Max", net.input(floats([0, 0])), 1e-12)), floats([1, 1], [-1, 0.5]))


def big_weights(net):
    return net("MatMul", net.input(np.full((1, 8), 1e-3, np.float32)), np.full((8, 2), 2e5, np.float32))


def faint_weights(net):
    return net("MatMul", net.input(net.normal(4, 8)), net.normal(8, 8, scale=1e-8))


def mask_as_output(net):
    return net("Where", net.input(np.array([True, False])), net.input(floats(1, 2)), -1e9)


def iou(net):
    a, b = net.input(floats(0, 0, 200, 200)), net.input(floats(10, 10, 210, 210))

    def area(low, high):
        sides = net("Sub", net("Gather", high, np.array([2, 3])), net("Gather", low, np.array([0, 1])))
        return net("Mul", net("Gather", sides, np.array([0])), net("Gather", sides, np.array([1])))

    shared = area(net("Max", a, b), net("Min", a, b))
    return net("Div", shared, net("Sub", net("Add", area(a, a), area(b, b)), shared))


def overflow_softmax(net):
    return net("Softmax", net("MatMul", net.input(np.full((1, 64), 200, np.float32)), floats(*[[6, 5]] * 64)))


def masked_row(net, keeps=((0, 0, 0), (1, 1, 0))):
    scores = net.input(floats([-20, -30, -25], [-20, -30, -25]))
    mask = net("Mul", net("Sub", 1.0, net.input(floats(*keeps))), LOWEST_FLOAT)
    return net("Softmax", net("Add", scores, mask))


def faint_input(net):
    return net("Mul", net("MatMul", net.input(net.normal(4, 8, scale=1e-8)), net.normal(8, 8)), 100.0)


def faint_squares(net):
    x = net.input(net.normal(4, 8, scale=2e-5))
    return net("Mul", x, net("Abs", x))


def large_angles(net):
    return net("Sin", net.input(net.normal(4, 8, scale=3000)))


def clamped_overflow(net):
    x = net("MatMul", net.input(np.full((1, 64), 200, np.float32)), floats(*[[6, -7, 0.0001]] * 64))
    return net("Clip", x, 0.0, 6.0)


def selected_overflow(net):
    x = net("MatMul", net.input(np.full((1, 64), 200, np.float32)), floats(*[[6, 0.01]] * 64))
    return net("Where", net.input(np.array([[False, True]])), x, 0.0)


def root_of_a_negative(net):
    return net("Mul", net("Sqrt", net.input(floats(-1, 4))), 3.0)


# The constants show what these need; only the inputs show it of the next; and the last need nothing.
BY_CONSTANTS = [normalize, log_clamp, log_floor, big_weights, faint_weights, mask_as_output]
BY_INPUTS = [iou, overflow_softmax, masked_row, faint_input, faint_squares, large_angles]
HARMLESS = [clamped_overflow, selected_overflow, lambda net: masked_row(net, [[1, 0, 0], [1, 1, 0]])]


def saved(case, folder):
    net = Net()
    path = net.save(folder, case(net))
    return path, net.inputs, input_arguments(folder, net.inputs)


def widened(figures):
    return [layer["name"] for layer in figures["layers"] if layer["widened"]]


def assert_runs_right(program, path, inputs, folder):
    figures = report(program, "--out", folder / "out", *input_arguments(folder, inputs))
    assert agrees(
        written_outputs(folder / "out", figures)[0], runtime_outputs(path, inputs)[0], ALLOWED_ERROR
    )
    return figures


@pytest.mark.parametrize("case", BY_CONSTANTS + BY_INPUTS)
def test_what_fp16_gets_wrong_is_widened_and_named(case, tmp_path):
    path, inputs, given = saved(case, tmp_path)
    [(ours, theirs)] = both_outputs(tmp_path, path, inputs)
    assert agrees(ours, theirs, ALLOWED_ERROR)
    figures = report(path, "--timing-only", *given)
    assert f"'{widened(figures)[0]}'" in next(line for line in figures["assumptions"] if "widened" in line)
    assert figures["cycles"] == report(path, *given)["cycles"]
    halves = report(path, "--precision", "fp16", "--out", tmp_path / "out", *given)
    assert not agrees(written_outputs(tmp_path / "out", halves)[0], theirs, ALLOWED_ERROR)
    assert widened(halves) == []
    assert any("layer '" in line and "fp16" in line for line in halves["assumptions"])


@pytest.mark.parametrize("name", [case.__name__ for case in BY_CONSTANTS[:4] + BY_INPUTS[:3]])
def test_the_public_cases(name, public_models, tmp_path):
    folder = public_models.parent / "cases" / "values" / name
    inputs = {
        file.stem: np.load(file) for file in folder.glob("*.npy") if not file.stem.startswith("expected")
    }
    [(ours, _)] = both_outputs(tmp_path, folder / "model.onnx", inputs)
    assert agrees(ours, np.load(folder / "expected.y.npy"), 1e-3)


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_overflow_widens_nothing_and_fails_nothing(case, tmp_path):
    path, inputs, given = saved(case, tmp_path)
    figures = assert_runs_right(path, path, inputs, tmp_path)
    assert widened(figures) == []
    assert figures["cycles"] == report(path, "--precision", "fp16", *given)["cycles"]
    hexlane("compile", path, "-o", tmp_path / "saved.hlx")
    assert_runs_right(tmp_path / "saved.hlx", path, inputs, tmp_path)


def test_only_the_layers_that_need_it_are_widened(tmp_path):
    net = Net()
    x = net("Relu", net("MatMul", net.input(net.normal(16, 64)), net.normal(64, 64, scale=30)))
    huge = net("MatMul", x, net.normal(64, 64, scale=100))
    normal = net("LayerNormalization", huge, np.ones(64, np.float32))
    path = net.save(tmp_path, net("MatMul", normal, net.normal(64, 64)))
    figures = assert_runs_right(path, path, net.inputs, tmp_path)
    assert widened(figures) == ["n2", "n3"]
    # All three products still read fp16, and so stay on the matrix unit.
    assert figures["events"]["matrix_fp16_macs"] == 3 * 16 * 64 * 64


def test_the_last_digits_of_pixel_coordinates_count(tmp_path):
    net = Net()
    width = net("Sub", net.input(floats(3001.4, 2500.9)), net.input(floats(2998.7, 2497.2)))
    path = net.save(tmp_path, width)
    hexlane("compile", path, "-o", tmp_path / "saved.hlx")
    for program in path, tmp_path / "saved.hlx":
        assert_runs_right(program, path, net.inputs, tmp_path)


@pytest.mark.parametrize("case", BY_CONSTANTS)
def test_a_saved_program_is_right_where_its_constants_gave_warning(case, tmp_path):
    path, inputs, _ = saved(case, tmp_path)
    hexlane("compile", path, "-o", tmp_path / "saved.hlx")
    assert widened(assert_runs_right(tmp_path / "saved.hlx", path, inputs, tmp_path))


@pytest.mark.parametrize("case", BY_INPUTS)
def test_a_saved_program_that_is_spoilt_names_the_layer_and_a_cure_that_works(case, tmp_path):
    path, inputs, given = saved(case, tmp_path)
    program, text = tmp_path / "saved.hlx", tmp_path / "saved.s"
    hexlane("compile", path, "-o", program)
    hexlane("disasm", program, "-o", text)
    layers = [layer["name"] for layer in report(program)["layers"]]
    for form in program, text:
        message = hexlane("run", form, *given, status=1).stderr
        assert any(f"layer '{name}'" in message for name in layers)
        assert "again with this --input" in message
    hexlane("compile", path, "-o", program, *given)
    assert_runs_right(program, path, inputs, tmp_path)


def test_a_nan_that_the_source_has_too_is_no_fault(tmp_path):
    path, inputs, given = saved(root_of_a_negative, tmp_path)
    [(ours, theirs)] = both_outputs(tmp_path, path, inputs)
    np.testing.assert_array_equal(ours, theirs)
    hexlane("compile", path, "-o", tmp_path / "saved.hlx")
    hexlane("run", tmp_path / "saved.hlx", *given)


@pytest.mark.parametrize("case", [normalize, log_clamp, overflow_softmax, masked_row])
def test_check_fails_an_output_that_is_finite_only_in_the_source(case, tmp_path):
    path, _, given = saved(case, tmp_path)
    done = hexlane("run", path, "--precision", "fp16", "--check", *given, status=1)
    assert "where the source graph gives" in done.stderr
    assert "FAILED" in done.stdout


def untrained(folder, gain, layers=12):
    net = Net()
    x = net.input(net.normal(1, 16, 8, 8))
    for _ in range(layers):
        x = net(
            "Add", x, net("Relu", net("Conv", x, net.normal(16, 16, 3, 3, scale=gain / 12), pads=[1] * 4))
        )
    return net.save(folder, x)


def form_of(path, *options):
    figures = report(path, *options)
    events = figures["events"]
    return (
        [layer["name"] for layer in figures["layers"]],
        events["matrix_byte_macs"],
        events["matrix_fp16_macs"],
    )


@pytest.mark.parametrize("options", [(), ("--precision", "w8a8"), ("--precision", "w8a16")])
@pytest.mark.parametrize("gain", [30, 1e4])
def test_random_values_that_grow_without_bound_change_no_layer_and_no_format(gain, options, tmp_path):
    tame = form_of(untrained(tmp_path, 0.3), *options)
    assert form_of(untrained(tmp_path, gain), *options) == tame


@pytest.mark.parametrize("precision", [None, "w8a8", "fp16", "fp32"])
def test_random_values_that_overflow_are_said_to_and_fail_the_check(precision, tmp_path):
    path = untrained(tmp_path, 1e4)
    options = ["--precision", precision] if precision else []
    assert any("stand for nothing" in line for line in report(path, *options)["assumptions"])
    hexlane("run", path, "--check", *options, status=1)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((ULTRAFACE, options) for options in [(), ("--precision", "w8a8"), ("--precision", "w4a16")]),
        ("qnn/duration_predictor_htp_net.json", ()),
        ("qnn/text_encoder_htp_net.json", ()),
    ],
)
def test_the_seed_changes_no_cycle(model, options, public_models):
    first, second = (report(public_models / model, "--timing-only", "--seed", n, *options) for n in (1, 2))
    assert first["layers"] == second["layers"]


@pytest.mark.parametrize("seed", range(48))
def test_awkward_graphs(seed, tmp_path):
    assert awkward_floats.is_right(seed, tmp_path)
