#include "chain/merge.hpp"

#include <fmt/ranges.h>

#include "formats/onnx/onnx.hpp"
#include "formats/tflite/tflite.hpp"
#include "graph/operators.hpp"
#include "graph/qdq.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/stages.hpp"

namespace detquant {
namespace {

/// What subgraphs read from outside. We carry those along unread, so these names cannot change.
NameSet captured_in(const Graph& graph) {
  NameSet names;
  for (const Node& node : graph.nodes) {
    for (const auto& [key, attribute] : node.attributes) {
      if (const auto* opaque = std::get_if<Opaque>(&attribute))
        names.insert(opaque->captured.begin(), opaque->captured.end());
    }
  }
  return names;
}

std::map<PartPort, std::string> name_ports(const Chain& chain) {
  std::vector<PartPort> outer = chain.outputs;
  for (const Part& part : chain.parts) {
    for (const Value& input : part.graph.inputs) {
      if (!part.sources.contains(input.name)) outer.push_back({part.name, input.name});
    }
  }
  std::map<PartPort, std::string> names;
  for (const Part& part : chain.parts) {
    const NameSet captured = captured_in(part.graph);
    const bool has_one_outer_input = part.graph.inputs.size() - part.sources.size() == 1;
    for (const auto* values : {&part.graph.outputs, &part.graph.inputs}) {
      for (const Value& value : *values) {
        const PartPort port{part.name, value.name};
        const bool is_outer = std::ranges::count(outer, port) > 0;
        const bool is_unique = std::ranges::count(outer, value.name, &PartPort::tensor) == 1;
        const bool goes_by_part = values == &part.graph.inputs && has_one_outer_input &&
                                  std::ranges::count(outer, part.name, &PartPort::tensor) != 1;
        names[port] = captured.contains(value.name) || (is_outer && is_unique) ? value.name
                      : is_outer && goes_by_part                               ? part.name
                                                                               : port.text();
      }
    }
  }
  return names;
}

const Value& declared(const Part& part, const std::string& tensor) {
  const auto output = std::ranges::find(part.graph.outputs, tensor, &Value::name);
  return output != part.graph.outputs.end() ? *output : *std::ranges::find(part.graph.inputs, tensor, &Value::name);
}

/// Exporters often declare wrong shapes for outputs.
Value as_inferred(const Part& part, const std::string& tensor) {
  const std::vector<Value> values = inferred_values(part.graph);
  const auto found = std::ranges::find(values, tensor, &Value::name);
  return found != values.end() && found->shape ? *found : declared(part, tensor);
}

/// For a joint whose two ends have different quantization parameters.
struct Requantization {
  QType type;
  QParams from;
  QParams to;
};

/// Fails if the output does not fit the input that it feeds.
std::optional<Requantization> check_joint(const Chain& chain, const Part& part, const Value& input,
                                          Warnings& warnings) {
  const PartPort& source = part.sources.at(input.name);
  const Part& maker = chain.part(source.part);
  const auto fit = [&](const Value& output) {
    return !output.shape || !input.shape || std::ranges::equal(output.sizes(), input.sizes(), [](auto one, auto other) {
      return one < 0 || other < 0 || one == other;
    });
  };
  const Value& stated = declared(maker, source.tensor);
  const Value output = fit(stated) ? stated : as_inferred(maker, source.tensor);
  if (output.dtype != input.dtype || !fit(output)) {
    fail("{}: {}.{} takes {} {}, but {} gives {} {}", chain.label, part.name, input.name, name_of(input.dtype),
         input.sizes(), source.text(), name_of(output.dtype), output.sizes());
  }
  const auto given = edge_qparams(maker.graph, Links(maker.graph), output);
  const auto taken = edge_qparams(part.graph, Links(part.graph), input);
  if (!given || !taken || given == taken) return std::nullopt;
  warnings.push_back(fmt::format(
      "{}: {} gives integers with the scale {:g} and the zero point {}, but {}.{} reads them with {:g} and {}. They "
      "are rescaled here, and your code must do the same; or quantize the float chain as one, with --io",
      chain.label, source.text(), given->scale, given->zero_point, part.name, input.name, taken->scale,
      taken->zero_point));
  return Requantization{input.dtype == DType::int8 ? qint8 : quint8, *given, *taken};
}

/// The part under the names that it has in the merged graph.
Graph with_merged_names(const Part& part, const Merged& merged) {
  Graph graph = part.graph.opset < merged.graph.opset ? raise_opset(part.graph, merged.graph.opset) : part.graph;
  const NameSet captured = captured_in(graph);
  rename_all(graph, [&](const std::string& name) {
    const PartPort port{part.name, name};
    return merged.names.contains(port) ? merged.names.at(port) : captured.contains(name) ? name : port.text();
  });
  for (Node& node : graph.nodes) node.name = PartPort{part.name, node.name}.text();
  return graph;
}

void check_distinct(const Graph& graph) {
  Names made = graph.tensor_names();
  std::ranges::sort(made);
  if (const auto twice = std::ranges::adjacent_find(made); twice != made.end())
    fail("{}: two parts have a tensor '{}', and it cannot be renamed", graph.label, *twice);
}

}  // namespace

Merged merge(const Chain& chain, Joints joints, Warnings& warnings) {
  Merged merged{{.opset = 0, .header = chain.parts.front().graph.header, .label = chain.label}, name_ports(chain)};
  Graph& graph = merged.graph;
  for (const Part& part : chain.parts) graph.opset = std::max(graph.opset, part.graph.opset);
  std::map<std::size_t, Requantization> requantized;  // By the index of the joint's node.
  for (const Part& part : chain.parts) {
    Graph own = with_merged_names(part, merged);
    for (std::size_t index = 0; index < own.inputs.size(); ++index) {
      const Value& input = part.graph.inputs[index];
      if (!part.sources.contains(input.name)) {
        graph.inputs.push_back(own.inputs[index]);
        continue;
      }
      const auto requantization = check_joint(chain, part, input, warnings);
      if (joints == Joints::marked && size_of(input.dtype) == 1 && input.dtype != DType::boolean)
        fail("{}: its parts pass each other integers, so it is quantized already. Pass the float chain", chain.label);
      const PartPort& source = part.sources.at(input.name);
      const bool is_marked = joints == Joints::marked && chain.part(source.part).gives(source.tensor);
      const std::string joint = fmt::format("{}{}.{}", is_marked ? joint_mark : "joint.", part.name, input.name);
      if (requantization) requantized.emplace(graph.nodes.size(), *requantization);
      graph.nodes.push_back({"Identity", {merged.names.at(source)}, {own.inputs[index].name}, {}, joint});
    }
    std::ranges::move(own.nodes, std::back_inserter(graph.nodes));
    graph.constants.merge(own.constants);
    for (const auto& [domain, version] : own.other_opsets)
      graph.other_opsets[domain] = std::max(graph.other_opsets[domain], version);
    for (const auto& [key, value] : own.metadata) {
      if (!graph.metadata_value(key)) graph.set_metadata(key, value);
    }
  }
  for (const PartPort& port : chain.outputs) {
    graph.outputs.push_back(declared(chain.part(port.part), port.tensor));
    graph.outputs.back().name = merged.names.at(port);
  }
  check_distinct(graph);
  Builder builder(graph);
  for (const auto& [index, change] : requantized) {
    const Qdq qdq{builder, change.type};
    std::string& given = graph.nodes[index].inputs[0];
    given = qdq.quantize(qdq.dequantize(given, change.from), change.to);
  }
  builder.finish();
  return merged;
}

Engine running_parts(Engine engine, const Chain& chain) {
  const std::map<PartPort, std::string> names = name_ports(chain);
  std::vector<Stage> stages;
  for (const Part& part : chain.parts) {
    // To judge FP16 on a CPU, the merged graph gets explicit rounding.
    if (has_fp16(part.graph)) return engine;
    const bool as_it_is = engine.runtime == Runtime::litert && part.bytes && is_tflite(*part.bytes);
    Stage& stage = stages.emplace_back(Stage{part.graph, as_it_is ? part.bytes : nullptr});
    for (const Value& output : part.graph.outputs) stage.names[output.name] = names.at({part.name, output.name});
    for (const Value& input : part.graph.inputs) {
      const bool is_fed = part.sources.contains(input.name);
      // Only the merged graph requantizes.
      if (Warnings said_already; is_fed && check_joint(chain, part, input, said_already)) return engine;
      stage.names[input.name] = names.at(is_fed ? part.sources.at(input.name) : PartPort{part.name, input.name});
    }
  }
  engine.stages = std::make_shared<const std::vector<Stage>>(std::move(stages));
  return engine;
}

}  // namespace detquant
