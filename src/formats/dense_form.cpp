#include "formats/dense_form.hpp"

#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/stamp.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/packing.hpp"
#include "graph/edit.hpp"

namespace detquant {
namespace {

// Stored in models and documented. A change of the record's layout needs a new version.
constexpr const char* dense_key = "detquant.dense";
constexpr int dense_version = 1;

/// Of the operators and their inputs, in any order.
std::uint32_t wiring_checksum(const Graph& graph) {
  const Links links(graph);
  std::uint32_t total = 0;
  for (const Node* node : links.ancestors(graph.output_names())) {
    std::uint32_t sum = checksum(node->op);
    for (const std::string& input : node->inputs) sum = checksum(input, sum);
    total += sum;
  }
  return total;
}

}  // namespace

void record_dense_form(Graph& sparse, const Graph& dense) {
  const Links links(sparse);
  std::vector<Value> shared;
  for (const auto& [name, tensor] : sparse.constants) shared.push_back({name, tensor.dtype()});
  for (const std::string& name : sparse.tensor_names()) {
    if (!links.is_output(name)) shared.push_back({name, DType::float32});
  }
  Graph head = slice(dense, shared, dense.output_names());
  drop_unread_inputs(head);
  head.metadata.clear();
  const nlohmann::ordered_json record{
      {"version", dense_version}, {"checksum", wiring_checksum(sparse)}, {"onnx", pack(write_onnx(head))}};
  sparse.set_metadata(dense_key, record.dump());
}

std::optional<Graph> dense_form(const Graph& sparse) try {
  const std::optional<std::string> text = sparse.metadata_value(dense_key);
  if (!text) return std::nullopt;
  const nlohmann::json record = nlohmann::json::parse(*text);
  if (record.at("version") != dense_version || record.at("checksum") != wiring_checksum(sparse)) return std::nullopt;
  const Graph head = read_onnx(unpack(record.at("onnx")).value_or(""), sparse.label, std::nullopt);
  Graph dense = sparse;
  std::erase_if(dense.metadata, [](const auto& entry) { return entry.first == dense_key; });
  dense.constants.insert(head.constants.begin(), head.constants.end());
  dense.nodes.insert(dense.nodes.end(), head.nodes.begin(), head.nodes.end());
  tidy(dense);
  return dense;
} catch (const Error&) {
  return std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace detquant
