#include "package/chain_packager.hpp"

#include "detector/description/metadata.hpp"
#include "detector/preprocess/feed.hpp"
#include "export/integer/cut.hpp"
#include "export/integer/quantized_io.hpp"
#include "formats/model_file.hpp"
#include "passes/write_model.hpp"
#include "targets/choose.hpp"

namespace detquant {

ChainPackager::ChainPackager(const QuantizeOptions& options, std::filesystem::path output, Warnings& warnings)
    : options_(options),
      output_(std::move(output)),
      source_(read_chain(options.model.path)),
      merged_(merge(source_, Joints::marked, warnings)) {}

std::vector<std::filesystem::path> ChainPackager::part_files() const {
  std::vector<std::filesystem::path> files;
  for (const Part& part : source_.parts)
    files.push_back(part_file(output_, part.name, target_for(options_).writes_tflite));
  return files;
}

Names ChainPackager::joint_tensors(const Graph& finished) {
  Names tensors;
  for (const auto& [input, joint] : joints_in(finished)) tensors.push_back(joint->inputs[0]);
  return tensors;
}

void ChainPackager::finish_end(Graph& graph, const JointEnd& end, const DetectorModel& detector, bool is_static,
                               const std::map<PartPort, QParams>& joint_qparams) const {
  const auto& [dtype, shape] = detector.shapes.at(merged_.names.at(end.target));
  Value& port = (end.is_input ? graph.inputs : graph.outputs)[end.index];
  const std::string inner = port.name;
  // TFLite has its channels last, and should not have to move them at a joint.
  const bool moves = target_for(options_).writes_tflite && dtype == DType::float32 && shape.size() == 4;
  port = declare(inner, dtype, leaving_shape(shape, moves));
  if (!is_static)
    port.shape = std::ranges::find(source_.part(end.target.part).graph.inputs, end.target.tensor, &Value::name)->shape;

  Builder builder(graph);
  const bool is_taken =
      std::ranges::count(graph.outputs, inner, &Value::name) + std::ranges::count(graph.inputs, inner, &Value::name) >
      1;
  if (moves && end.is_input) {
    builder.add("Transpose", {port.name = builder.fresh(inner + "_last")}, {{"perm", Ints{0, 3, 1, 2}}}, inner);
  } else if (moves) {
    port.name = builder.transpose(inner, {0, 2, 3, 1});
  } else if (is_taken && !end.is_input) {
    port.name = builder.add("Identity", {inner});
  }
  builder.finish();
  if (!joint_qparams.contains(end.source) || dtype != DType::float32) return;
  if (end.is_input) quantize_input(graph, port.name, io_type(options_), joint_qparams.at(end.source));
  if (!end.is_input) quantize_output(graph, end.index, io_type(options_), joint_qparams.at(end.source));
}

Chain ChainPackager::split(const Graph& finished, const DetectorModel& detector, const Preprocess& preprocess,
                           const std::map<std::string, QParams>& joint_qparams, Warnings& warnings) const {
  std::map<PartPort, QParams> by_source;
  for (const auto& [input, joint] : joints_in(finished)) {
    if (const auto qparams = joint_qparams.find(joint->inputs[0]); qparams != joint_qparams.end())
      by_source.emplace(source_.part(input.part).sources.at(input.tensor), qparams->second);
  }
  const bool is_tflite = target_for(options_).writes_tflite;
  const bool is_static = is_tflite || std::ranges::all_of(finished.inputs, &Value::is_static);
  Chain chain = split_at_joints(finished, source_, merged_, [&](Graph& graph, const JointEnd& end) {
    finish_end(graph, end, detector, is_static, by_source);
  });
  chain.label = output_.string();
  for (const Part& part : source_.parts) {
    if (std::ranges::count(chain.parts, part.name, &Part::name) == 0)
      warnings.push_back(fmt::format("the part '{}' was left out, since no output needs it any more", part.name));
  }
  for (Part& part : chain.parts) {
    describe_part(part.graph, &part == &chain.parts.back());
    // A part that is used alone should say how its own image is prepared.
    for (const Slot& slot : detector.input.others) {
      const Feed* feed = detector.input.feed_of(slot);
      const auto name = merged_.names.find({part.name, part.graph.inputs.front().name});
      if (feed && !feed->images().empty() && name != merged_.names.end() && name->second == slot.name &&
          &part != &chain.parts.front())
        store_description(part.graph, feed->own_preprocess(preprocess, slot));
    }
    part.file = part_file(output_, part.name, is_tflite);
    part.graph.label = part.file.string();
    part.bytes =
        std::make_shared<const std::string>(write_model(part.graph, part.file, blank(part, detector), warnings));
    part.graph = read_model({part.file, *part.bytes});
  }
  return chain;
}

Tensors ChainPackager::blank(const Part& part, const DetectorModel& detector) const {
  Tensors inputs;
  for (const Value& input : part.graph.inputs) {
    const auto shape_in_source = [&] {
      const PartPort port{part.name, input.name};
      const bool is_own = merged_.names.contains(port) && detector.shapes.contains(merged_.names.at(port));
      return detector.shapes.at(merged_.names.at(is_own ? port : part.sources.at(input.name))).shape;
    };
    inputs[input.name] = Tensor(input.dtype, input.is_static() ? input.sizes() : shape_in_source());
  }
  return inputs;
}

}  // namespace detquant
