#include "export/integer/edges.hpp"

#include "calibrate/min_max.hpp"
#include "calibrate/output_range.hpp"
#include "detector/anatomy.hpp"
#include "export/integer/cut.hpp"
#include "export/integer/quantized_io.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// The node is or follows decode arithmetic, so its values may be of any size.
bool decodes(const Graph& graph, const Links& links, const Node& node, const NameSet& decoded) {
  const auto is_constant = [&](const std::string& name) { return graph.constant(name) != nullptr; };
  const Node* next = links.sole_reader(node.output());
  return std::ranges::any_of(node.inputs, [&](const std::string& name) { return decoded.contains(name); }) ||
         node.is_any({"Exp", "Softmax"}) || (node.is("Sigmoid") && (!next || swish_gate(links, *next) != &node)) ||
         (node.is_any({"Add", "Sub", "Mul"}) && std::ranges::any_of(node.inputs, is_constant));
}

/// What follows the last layers has integer kernels, and never puts decoded values side by side on one scale.
bool has_plain_tail(const DetectorModel& detector) {
  if (detector.head || detector.withheld) return false;
  const Graph& graph = detector.graph;
  const Links links(graph);
  const Anatomy anatomy = find_anatomy(graph);
  NameSet decoded;
  for (const Node& node : graph.nodes) {
    if (anatomy.in_body[links.index(node)]) continue;
    const bool has_kernel =
        rearranges_statically(graph, node) ||
        node.is_any({"Identity", "Concat", "MaxPool", "Resize", "GlobalAveragePool", "Add", "Sub", "Mul", "Relu",
                     "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh", "Softmax", "Exp"});
    const bool is_decoded = decodes(graph, links, node, decoded);
    if (!has_kernel || (node.is("Concat") && is_decoded)) return false;
    if (is_decoded) decoded.insert(node.outputs.begin(), node.outputs.end());
  }
  return true;
}

/// The parameters of the Q or DQ node that makes the tensor, else of one that reads it.
std::optional<StatedQParams> stated_around(const Graph& graph, const Links& links, const std::string& tensor) {
  std::optional<StatedQParams> stated = stated_qparams(graph, links.producer(tensor));
  for (const Node* reader : links.readers(tensor)) {
    if (!stated) stated = stated_qparams(graph, reader);
  }
  return stated;
}

/// They differ where 16 bits inside become 8 outside.
struct OutputQParams {
  QParams inside;
  QParams outside;
};

/// `tensor` is an operator's result that has no Q and DQ nodes yet.
void add_output(Graph& graph, const IntegerBuilder& qdq, const End& output, std::string tensor, OutputQParams qparams,
                DType io) {
  if (io != qdq.dtype) tensor = qdq.round(tensor, qparams.inside);
  if (io != DType::float32) tensor = IntegerBuilder(qdq.build, io).quantize(tensor, qparams.outside);
  graph.outputs.push_back(declare(tensor, io, output.shape));
}

}  // namespace

Edges::Edges(DetectorModel& detector, const EdgeOptions& options, Warnings& warnings)
    : detector_(detector), options_(options) {
  const bool has_decode = options.keep_decode || !has_plain_tail(detector);
  cuts_ = (options.full_integer && has_decode) || !keeps_outputs(warnings);
  if (cuts_ || options.full_integer) freeze(detector);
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
      std::ranges::count(ends_, Role::both, &End::role) > 0 || (!head && joins_scores_with_others(detector_.graph))) {
    warnings.push_back(fmt::format(
        "{}: its outputs cannot go on one 8-bit scale each, since boxes and scores must not share one. So it was cut "
        "before its decode, and has other outputs",
        label));
    return false;
  }
  output_names_ = detector_.graph.output_names();
  if (head && head->summary.boxes) {
    warnings.push_back(fmt::format(
        "{}: its coordinates now move in 256 steps. --full-integer cuts before the decode, which keeps them finer",
        label));
  }
  return true;
}

void Edges::prepare_cut(DetectorModel& detector, Warnings& warnings) {
  Graph& graph = detector.graph;
  const Reading reading = dense_reading(detector);
  ends_ = separate_ends(detector, reading.decode);
  if (options_.keep_decode) {
    record_ = kept_.emplace(detector, ends_).record();
    output_names_ = graph.output_names();
    if (!kept_->further().empty()) {
      output_names_ = name_ends(graph, kept_->further());
      output_names_.insert(output_names_.begin(), detector.head->extra->tensor);
    }
  } else {
    channels_last_ = options_.channels_last;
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
    if (end.role == Role::both && !kept_)
      warnings.push_back(
          fmt::format("the output '{}' has the logits of boxes and scores on one scale", output_names_[index]));
  }
  if (!detector.head) {
    warnings.emplace_back(
        "what follows the last layers was cut off. The metadata holds it, but we cannot run it for you");
  } else if (kept_ && !kept_->further().empty()) {
    warnings.emplace_back(
        "8 bits are too few for decoded key points and masks, so they leave undecoded, as further outputs. `detquant "
        "inspect --code python` prints code that reads them");
  }
  if (detector.withheld || (detector.head && detector.head->summary.selection == "nms"))
    warnings.emplace_back("the model's own NMS was cut off with its decode");
}

std::map<std::string, QParams> Edges::qparams_for(const Graph& graph, Names tensors, const ImageSet& images,
                                                  const Preprocess& preprocess, const Workers& workers) const {
  const Links links(graph);
  const bool symmetric = options_.symmetric;
  const std::map<std::string, QParams> known = known_qparams(detector_.input, preprocess, symmetric);
  std::map<std::string, QParams> by_tensor;
  std::erase_if(tensors, [&](const std::string& name) {
    if (known.contains(name)) by_tensor[name] = known.at(name);
    // A 16-bit range may be symmetric, which 8 bits cannot afford.
    const auto stated = stated_around(graph, links, name);
    if (stated && size_of(stated->dtype) == 1) by_tensor[name] = stated->qparams;
    return by_tensor.contains(name);
  });
  const ImageInput& input = detector_.input;
  const Samples samples{input.batches(images),
                        [&](std::size_t batch) { return input.feed(input.load_batch(images, batch), preprocess); }};
  for (const auto& [name, span] : observe_min_max(graph, {tensors.begin(), tensors.end()}, samples, workers)) {
    const auto [low, high] = span;
    // Scores can reach 1, whatever these images show.
    const bool are_shares = low == 0 && high <= 1;
    by_tensor[name] = spread_over(low * output_margin, are_shares ? 1 : high * output_margin, symmetric);
  }
  return by_tensor;
}

Graph Edges::apply(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers) const {
  const Links links(graph);
  // With `io` alone, the decode's float outputs are quantized straight to that type.
  DType inner_type = options_.io == DType::float32 ? DType::int8 : options_.io;
  Names tensors;
  std::map<std::string, QParams> inner;
  for (const End& end : ends_) {
    const std::optional<StatedQParams> stated = stated_qparams(graph, links.producer(end.tensor));
    if (stated) std::tie(inner[end.tensor], inner_type) = std::pair(stated->qparams, stated->dtype);
    if (!stated || (options_.io != DType::float32 && (!kept_ || end.role == Role::neither)))
      tensors.push_back(end.tensor);
  }
  Names inputs;
  for (const Slot& slot : options_.io == DType::float32 ? std::vector<Slot>{} : detector_.input.slots()) {
    const bool holds_values =
        slot.takes_pixels() || slot.format.dtype == DType::float32 || slot.format.dtype == DType::float16;
    if (holds_values && !links.readers(slot.name).empty()) inputs.push_back(tensors.emplace_back(slot.name));
  }
  const std::map<std::string, QParams> by_tensor = qparams_for(graph, tensors, images, preprocess, workers);
  inner.insert(by_tensor.begin(), by_tensor.end());

  Builder builder(graph);
  const IntegerBuilder qdq(builder, inner_type);
  const std::vector<Value> declared = std::exchange(graph.outputs, {});
  if (kept_) {
    for (auto output = kept_->outputs().begin(); const std::string& tensor : kept_->add(qdq, inner))
      add_output(graph, qdq, *output++, tensor, {unit_qparams, unit_qparams}, options_.io);
  }
  for (const End& end : kept_ ? kept_->further() : ends_) {
    const bool moves = channels_last_ && end.shape.size() == 4;
    const QParams inside = inner.at(end.tensor);
    const QParams outside = by_tensor.contains(end.tensor) ? by_tensor.at(end.tensor) : inside;
    add_output(graph, qdq, {.shape = leaving_shape(end.shape, channels_last_)},
               moves ? builder.transpose(end.tensor, {0, 2, 3, 1}) : end.tensor, {inside, outside}, options_.io);
  }
  builder.finish();
  for (std::size_t index = 0; index < output_names_.size(); ++index) {
    take_name(graph, graph.outputs[index].name, output_names_[index]);
    if (!cuts_) graph.outputs[index].shape = declared[index].shape;
  }
  if (cuts_) record_decode(graph, record_);
  for (const std::string& input : inputs) quantize_input(graph, input, options_.io, by_tensor.at(input));
  return graph;
}

}  // namespace detquant
