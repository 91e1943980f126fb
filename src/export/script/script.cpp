#include "export/script/script.hpp"

#include <fmt/ranges.h>

#include "export/script/decode.hpp"
#include "formats/model_file.hpp"

namespace detquant {
namespace {

// The script's text, as format strings: the frame, one part for each runtime, and helpers that a decode may call.
constexpr std::string_view script = R"py("""Prints the objects in images, one a line: python SCRIPT IMAGE...

Needs numpy, opencv-python and {package}.
"""

import os
import sys

import cv2
import numpy as np
{imports}

MODEL = {model}
CONF, IOU, MAX_DET = 0.25, {iou}, {max_det}
WIDTH, HEIGHT = {width}, {height}
NAMES = {names}

{running}

def prepare(image):
    """From OpenCV's BGR pixels: the model's inputs, and where the image lies in them."""
    height, width = image.shape[:2]
{fit}
    canvas = np.full((HEIGHT, WIDTH, 3), 114, np.uint8)
    canvas[top : top + size[1], left : left + size[0]] = cv2.resize(image, size)
    values = ({colours}.astype(np.float32) - np.float32({mean})) / np.float32({spread})
{quantize}    pixels = np.stack([values{layout}] * {batch}).astype(np.{dtype})
    return {{{inputs}}}, (left, top), size

{helpers}
def decode(outputs):
    """Boxes [B, N, 4] as corners in the input's pixels, and scores [B, N, C]{and_extras}."""
{decode}

def overlaps(one, others):
{overlaps}
{finding})py";

constexpr std::string_view upright_overlaps =
    R"py(    shared = (np.minimum(one[2:], others[:, 2:]) - np.maximum(one[:2], others[:, :2])).clip(0).prod(1)
    union = (one[2:] - one[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared
    return np.divide(shared, union, out=np.ones_like(union), where=union > 0)
)py";

constexpr std::string_view rotated_overlaps =
    R"py(    outlines = [cv2.boxPoints((box[:2], box[2:4], float(np.degrees(box[4])))) for box in (one, *others)]
    shared = np.float32([cv2.intersectConvexConvex(outlines[0], outline)[0] for outline in outlines[1:]])
    union = one[2] * one[3] + others[:, 2] * others[:, 3] - shared
    return np.divide(shared, union, out=np.ones_like(union), where=union > 0)
)py";

constexpr std::string_view finding = R"py(def detect(session, image{flag}):
    """For each object, best first: its corners in the image's pixels, its score and its class{and_extras}."""
    inputs, offset, size = prepare(image)
{decoding}
    limits = np.tile(image.shape[1::-1], 2)
    boxes = ((boxes - np.tile(offset, 2)) * limits / np.tile(size, 2)).clip(0, limits)
    rows, labels = np.nonzero(scores >= CONF)
    waiting, kept = np.argsort(-scores[rows, labels], kind="stable")[:3000], []
    while len(waiting) and len(kept) < MAX_DET:
        row, label, waiting = rows[waiting[0]], labels[waiting[0]], waiting[1:]
        kept.append((boxes[row], scores[row, label], label)){completing}
        rivals = np.flatnonzero(labels[waiting] == label)
        waiting = np.delete(waiting, rivals[overlaps({rivals}[row], {rivals}[rows[waiting[rivals]]]) > IOU])
    return kept

if __name__ == "__main__":
    session = load()
    for path in sys.argv[1:]:
        image = cv2.imread(path)
        if image is None:
            sys.exit(f"{{path}}: cannot read it as an image")
{printing}
)py";

/// For a head that has more than boxes: the function that gives one candidate's, and how the script prints that.
struct ExtraCode {
  Extra kind;
  std::string_view body;
  std::string_view printed;
};

constexpr ExtraCode extra_code[] = {
    {Extra::oriented, R"py(    """The centre, the size, and the angle in radians, clockwise."""
    x, y, width, height, angle = parts["oriented_boxes"][row]
    centre, axis = (np.float32([x, y]) - offset) * gain, np.float32([np.cos(angle), np.sin(angle)]) * gain
    along = np.hypot(*axis)
    return np.float32([*centre, width * along, height * gain.prod() / along, np.arctan2(axis[1], axis[0])])
)py",
     "*extra.round(3)"},
    {Extra::keypoints, R"py(    """For each key point: x, y and a score."""
    return (parts["keypoints"][row].reshape(-1, 3) - [*offset, 0]) * [*gain, 1]
)py",
     "*extra.round(2).ravel()"},
    {Extra::prototypes, R"py(    """The mask: True for each of the image's pixels that belongs to the object."""
    logits = np.tensordot(parts["mask_coefficients"][row], parts["mask_prototypes"], 1)
    cell = gain * [WIDTH, HEIGHT] / logits.shape[::-1]
    to_image = np.column_stack([np.diag(cell), cell / 2 - 0.5 - gain * offset])
    inside = cv2.warpAffine(logits, to_image, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE) > 0
    left, top, right, bottom = box.round().astype(int)
    mask = np.zeros_like(inside)
    mask[top:bottom, left:right] = inside[top:bottom, left:right]
    return mask
)py",
     R"(f"{extra.sum()} pixels")"}};

constexpr std::string_view on_onnxruntime = R"py(
def load():
    return onnxruntime.InferenceSession(MODEL)

def run(session, inputs):
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs)))
)py";

constexpr std::string_view on_litert = R"py(
def load():
    session = Interpreter(MODEL)
    session.allocate_tensors()
    return session

def run(session, inputs):
    for name, port in zip([{}], session.get_input_details()):
        session.set_tensor(port["index"], inputs[name])
    session.invoke()
    results = (session.get_tensor(port["index"]) for port in session.get_output_details())
    return dict(zip([{}], results))
)py";

constexpr std::pair<std::string_view, std::string_view> helpers[] = {
    {"grid(", R"py(
def grid(levels, anchors_first):
    """For each candidate: its cell's column and row, the stride, and the anchor's width and height."""
    tables = []
    for columns, rows, stride, anchors in levels:
        down, across = np.indices((rows, columns)).reshape(2, -1)
        parts = [np.stack(np.broadcast_arrays(across, down, *stride, *anchor), -1) for anchor in anchors]
        tables.append(np.stack(parts, 0 if anchors_first else 1).reshape(-1, 6))
    return np.float32(np.concatenate(tables))

)py"},
    {"ramps(", R"py(
def ramps(parts):
    """Each part is `count` numbers from `first` on, `step` apart, each said `holds` times, and all that `rounds` times."""
    return np.concatenate([
        np.tile(np.repeat(first + step * np.arange(count, dtype=np.float32), holds), rounds)
        for first, step, count, holds, rounds in parts
    ])

)py"},
    {"sigmoid(", "\ndef sigmoid(logits):\n    return 0.5 + 0.5 * np.tanh(logits / 2)\n\n"},
    {"softmax(", R"py(
def softmax(logits, axis):
    odds = np.exp(logits - logits.max(axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)

)py"}};

std::string fitting(Fit fit) {
  if (fit == Fit::stretch) return "    size, left, top = (WIDTH, HEIGHT), 0, 0";
  return fmt::format(
      "    gain = min(WIDTH / width, HEIGHT / height)\n"
      "    size = max(1, round(width * gain)), max(1, round(height * gain))\n"
      "    left, top = {}",
      fit == Fit::corner ? "0, 0" : "(WIDTH - size[0]) // 2, (HEIGHT - size[1]) // 2");
}

std::string quantizing(const PixelFormat& format) {
  if (size_of(format.dtype) != 1) return "";
  const QParams qparams = format.qparams.value_or(QParams{});
  return fmt::format("    values = (values / np.float32({}) + {}).round().clip({})\n", qparams.scale,
                     qparams.zero_point, format.dtype == DType::uint8 ? "0, 255" : "-128, 127");
}

std::string feeding(const ImageInput& input) {
  Names entries{python_text(input.name) + ": pixels"};
  for (const auto& [name, tensor] : input.extras) {
    std::vector<float> numbers = tensor.floats();
    if (std::ranges::adjacent_find(numbers, std::not_equal_to<>()) == numbers.end()) numbers.resize(1);
    entries.push_back(fmt::format(R"({}: np.resize(np.array({}, "{}"), {}))", python_text(name), numbers,
                                  name_of(tensor.dtype()), tensor.shape()));
  }
  return fmt::to_string(fmt::join(entries, ", "));
}

/// A TFLite file's names need not be unique, so the ports go by their order.
std::string running_litert(const Graph& graph) {
  const auto listed = [](const std::vector<Value>& values) {
    Names names;
    for (const Value& value : values) names.push_back(python_text(value.name));
    return fmt::to_string(fmt::join(names, ", "));
  };
  return fmt::format(on_litert, listed(graph.inputs), listed(graph.outputs));
}

std::string finding_objects(const DecodedExtras& extras) {
  using fmt::arg;
  const auto* const code =
      std::ranges::find_if(extra_code, [&](const ExtraCode& one) { return extras.contains(one.kind); });
  const std::string printing = R"(            print(path, NAMES[label], f"{score:.3f}", *box.round(1), )";
  if (extras.empty()) {
    return fmt::format(
        finding, arg("flag", ""), arg("and_extras", ""), arg("completing", ""), arg("rivals", "boxes"),
        arg("decoding", "    boxes, scores = (batch[0] for batch in decode(run(session, inputs)))"),
        arg("printing", "        for box, score, label in detect(session, image):\n" + printing + R"(sep="\t"))"));
  }
  return fmt::format("def extra_of(parts, row, box, image, offset, gain):\n{}\n", code->body) +
         fmt::format(
             finding, arg("flag", ", extras=False"), arg("and_extras", ". With `extras`, its `extra_of` too"),
             arg("completing",
                 "\n        if extras:\n            kept[-1] += (extra_of(parts, row, boxes[row], image, offset, "
                 "limits[:2] / size),)"),
             arg("rivals", code->kind == Extra::oriented ? R"(parts["oriented_boxes"])" : "boxes"),
             arg("decoding",
                 "    boxes, scores, parts = decode(run(session, inputs))\n"
                 "    boxes, scores, parts = boxes[0], scores[0], {name: batch[0] for name, batch in parts.items()}"),
             arg("printing",
                 fmt::format(
                     "        for box, score, label, extra in detect(session, image, extras=True):\n{}{}, sep=\"\\t\")",
                     printing, code->printed)));
}

std::string naming(const HeadSummary& head) {
  if (head.names.empty()) return fmt::format("range({})", head.classes);
  std::string text = "[";
  for (std::size_t index = 0; index < head.names.size(); ++index)
    text += (index % 8 == 0 ? "\n    " : " ") + python_text(head.names[index]) + ",";
  return text + "\n]";
}

}  // namespace

std::string python_script(const DetectorModel& detector, const Preprocess& preprocess) {
  const Head& head = detector.known_head("write code for it");
  if ((detector.engine.stages && !detector.sparse) || !detector.input.others.empty()) {
    fail("{}: the script is for one model with one picture. `detquant convert CHAIN.yaml -o FILE` merges a chain",
         detector.source.label);
  }
  const DecodeGraph decode(detector, head.reading());
  const Links links(detector.source);
  if (detector.withheld ||
      !std::ranges::all_of(decode.reads(), [&](const auto& name) { return links.is_output(name); })) {
    fail("{}: a script cannot get boxes, scores and classes from its outputs. Run `detquant export` on it first",
         detector.source.label);
  }
  const std::string body = python_decode(decode);
  std::string needed;
  for (const auto& [call, definition] : helpers) {
    if (body.find(call) != std::string::npos) needed += definition;
  }
  const PixelFormat& format = detector.input.format;
  const auto channels = [&](const std::array<float, 3>& all) { return std::span(all).first(format.channels); };
  const char* colours = preprocess.bgr ? "canvas" : "canvas[..., ::-1]";
  const DetectionOptions usual;
  const bool is_tflite = detector.engine.file || names_tflite(detector.source.label);
  using fmt::arg;
  return fmt::format(
      script, arg("model", python_text(detector.source.label)),
      arg("iou", head.reading().suppression == Suppression::none ? 1 : usual.iou), arg("max_det", usual.max_det),
      arg("width", preprocess.size.width), arg("height", preprocess.size.height), arg("names", naming(head.summary)),
      arg("fit", fitting(preprocess.fit)),
      arg("colours", format.channels == 1 ? "cv2.cvtColor(canvas, cv2.COLOR_BGR2GRAY)[..., None]" : colours),
      arg("mean", channels(preprocess.mean)), arg("spread", channels(preprocess.std)),
      arg("quantize", quantizing(format)), arg("layout", format.channels_last ? "" : ".transpose(2, 0, 1)"),
      arg("batch", detector.input.batch), arg("dtype", name_of(format.dtype)), arg("inputs", feeding(detector.input)),
      arg("package", is_tflite ? "ai-edge-litert" : "onnxruntime"),
      arg("imports", is_tflite ? "from ai_edge_litert.interpreter import Interpreter"
                               : "# ONNX Runtime reports its use unless this is set before it loads.\n"
                                 "os.environ[\"ORT_DISABLE_TELEMETRY\"] = \"1\"\nimport onnxruntime"),
      arg("running", is_tflite ? running_litert(detector.source) : std::string(on_onnxruntime)), arg("helpers", needed),
      arg("decode", body), arg("and_extras", decode.extras.empty() ? "" : ", and what else each has"),
      arg("overlaps", decode.extras.contains(Extra::oriented) ? rotated_overlaps : upright_overlaps),
      arg("finding", finding_objects(decode.extras)));
}

}  // namespace detquant
