#include "deploy/edges.hpp"

#include "deploy/attach.hpp"
#include "deploy/coded_input.hpp"
#include "deploy/cut.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Nothing can make up for clipping an output, so it gets more room than the images ask for.
constexpr float room_to_spare = 1.15F;

/// So that it can be replayed in any model, and opened by any tool.
void finish_record(Graph& decode) {
  lower_opset(decode);
  if (decode.opset != lowest_opset)
    fail("{}: its decode cannot be recorded, since it needs opset {}, not {}", decode.label, decode.opset,
         lowest_opset);
  const Tensors results = run_once(decode, zero_inputs(decode));
  for (Value& output : decode.outputs)
    output = declare(output.name, results.at(output.name).dtype(), results.at(output.name).shape());
}

/// The tensor is an operator's result that the coder has yet to round.
void add_output(Graph& graph, const Coder& coder, const End& output, std::string tensor, Coding coding, DType io) {
  if (io != coder.dtype) tensor = coder.round(tensor, coding);
  if (io != DType::float32) tensor = Coder(coder.build, io).quantize(tensor, coding);
  graph.outputs.push_back(declare(tensor, io, output.shape));
}

}  // namespace

Coding pixel_coding(const Preprocess& preprocess, bool symmetric) {
  float low = 0;
  float high = 0;
  for (std::size_t colour = 0; colour < 3; ++colour) {
    low = std::min(low, -preprocess.mean[colour] / preprocess.std[colour]);
    high = std::max(high, (255 - preprocess.mean[colour]) / preprocess.std[colour]);
  }
  return covering(low, high, symmetric);
}

Edges::Edges(Detector& detector, const EdgeOptions& options, Warnings& warnings)
    : detector_(detector), options_(options) {
  if (options.target == Target::tensorrt && (options.io == DType::uint8 || options.keep_decode))
    fail("TensorRT has only int8 codes with a zero point of 0, which rules out --io uint8 and --keep-decode");
  cuts_ = options.full_integer || !keeps_outputs(warnings);
  if (cuts_) prepare_cut(detector, warnings);
}

bool Edges::keeps_outputs(Warnings& warnings) {
  const std::string& label = detector_.source.label;
  const std::optional<Head>& head = detector_.head;
  const bool all_floats = std::ranges::all_of(detector_.graph.outputs, [&](const Value& output) {
    return detector_.shapes.at(output.name).dtype == DType::float32;
  });
  if (all_floats) ends_ = outputs_as_ends(detector_);
  if (!all_floats || detector_.withheld || (head && head->summary.selection != "none") ||
      std::ranges::count(ends_, Role::both, &End::role) > 0) {
    warnings.push_back(fmt::format(
        "{}: its outputs cannot go on one 8-bit scale each, since boxes and scores must not share one. So it was cut "
        "before its decode, and has other outputs",
        label));
    return false;
  }
  output_names_ = detector_.graph.output_names();
  if (!head) {
    warnings.push_back(fmt::format(
        "{}: each output got one 8-bit scale. If one holds both pixels and scores, that destroys the scores: "
        "--full-integer cuts before the decode instead",
        label));
  } else if (head->summary.boxes) {
    warnings.push_back(fmt::format(
        "{}: its coordinates now move in 256 steps. --full-integer cuts before the decode, which keeps them finer",
        label));
  }
  return true;
}

void Edges::prepare_cut(Detector& detector, Warnings& warnings) {
  Graph& graph = detector.graph;
  fix_inputs(graph, detector.input);
  graph.inputs[0].shape->front() = {static_cast<std::int64_t>(detector.input.batch)};
  fold_constants(graph);
  const Reading reading = dense_reading(detector);
  ends_ = separate_ends(detector, reading.decode);
  if (options_.keep_decode) {
    record_ = kept_.emplace(detector, ends_).record();
    output_names_ = graph.output_names();
  } else {
    // OpenVINO and TensorRT take channels first at a model's edges, and the others compute with them last.
    channels_last_ = options_.target == Target::ort || options_.target == Target::litert;
    output_names_ = name_ends(graph, ends_);
    record_ = cut_off_decode(detector, reading, ends_, output_names_, channels_last_);
  }
  finish_record(record_.graph);
  const Names outputs = graph.output_names();
  for (std::size_t index = 0; index < ends_.size(); ++index) {
    const End& end = ends_[index];
    // As outputs, they keep their names through any rewrite.
    if (std::ranges::count(outputs, end.tensor) == 0)
      graph.outputs.push_back(declare(end.tensor, DType::float32, end.shape));
    if (end.role == Role::both)
      warnings.push_back(
          fmt::format("the output '{}' has the logits of boxes and scores on one scale", output_names_[index]));
  }
  if (!detector.head) {
    warnings.emplace_back(
        "what follows the last layers was cut off. The metadata holds it, but we cannot run it for you");
  } else if (record_.graph.outputs.size() > 2) {
    warnings.emplace_back("masks and key points leave the model undecoded. The recorded decode computes them too");
  }
  if (detector.withheld || (detector.head && detector.head->summary.selection == "nms"))
    warnings.emplace_back("the model's own NMS was cut off with its decode");
}

std::map<std::string, Coding> Edges::measure(const Graph& graph, const Names& tensors, const ImageSet& images,
                                             const Preprocess& preprocess, const Workers& workers) const {
  if (tensors.empty()) return {};
  const ImageInput& input = detector_.input;
  const Session session(slice(graph, graph.inputs, tensors));
  std::vector<std::map<std::string, std::ranges::minmax_result<float>>> spans(input.batches(images));
  workers.for_each("Measuring", spans.size(), [&](std::size_t batch) {
    for (const auto& [name, tensor] : session.run(input.feed(input.load_batch(images, batch), preprocess)))
      spans[batch][name] = std::ranges::minmax(tensor.values<float>());
  });
  std::map<std::string, Coding> codings;
  for (const std::string& name : tensors) {
    float low = 0;
    float high = 0;
    for (const auto& span : spans) {
      low = std::min(low, span.at(name).min);
      high = std::max(high, span.at(name).max);
    }
    // Scores can reach 1, whatever these images show.
    const bool are_shares = low == 0 && high <= 1;
    codings[name] =
        covering(low * room_to_spare, are_shares ? 1 : high * room_to_spare, options_.target == Target::tensorrt);
  }
  return codings;
}

Graph Edges::apply(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers) const {
  const Links links(graph);
  // With `io` alone the decode's floats become codes in one step.
  DType codes = options_.io == DType::float32 ? DType::int8 : options_.io;
  std::map<std::string, Coding> codings;
  Names unrounded;
  for (const End& end : ends_) {
    if (const std::optional<StatedCoding> stated = stated_coding(graph, links.producer(end.tensor))) {
      codings[end.tensor] = stated->coding;
      codes = stated->dtype;
    } else {
      unrounded.push_back(end.tensor);
    }
  }
  codings.merge(measure(graph, unrounded, images, preprocess, workers));

  Builder builder(graph);
  const Coder coder(builder, codes);
  const std::vector<Value> declared = std::exchange(graph.outputs, {});
  if (kept_) {
    for (auto output = kept_->outputs().begin(); const std::string& tensor : kept_->add(coder, codings))
      add_output(graph, coder, *output++, tensor, unit_coding, options_.io);
  }
  for (const End& end : kept_ ? std::vector<End>() : ends_) {
    const bool moves = channels_last_ && end.shape.size() == 4;
    add_output(graph, coder, {.shape = leaving_shape(end.shape, channels_last_)},
               moves ? builder.transpose(end.tensor, {0, 2, 3, 1}) : end.tensor, codings.at(end.tensor), options_.io);
  }
  builder.finish();
  for (std::size_t index = 0; index < output_names_.size(); ++index) {
    rename(graph, output_names_[index], builder.fresh(output_names_[index] + "_inside"));
    rename(graph, std::string(graph.outputs[index].name), output_names_[index]);
    if (!cuts_) graph.outputs[index].shape = declared[index].shape;
  }
  if (cuts_) record_decode(graph, record_);
  if (options_.io != DType::float32)
    code_input(graph, detector_.input, options_.io, pixel_coding(preprocess, options_.target == Target::tensorrt));
  return graph;
}

}  // namespace detquant
