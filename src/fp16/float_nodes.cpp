#include "fp16/float_nodes.hpp"

#include <fnmatch.h>

#include <cmath>

#include "core/fail.hpp"
#include "detector/anatomy.hpp"
#include "fp16/measure.hpp"
#include "fp16/patterns.hpp"
#include "graph/operators.hpp"
#include "passes/storage/fp16.hpp"

namespace detquant {
namespace {

/// Two bits of headroom, since other images reach higher peaks than the samples did.
constexpr double highest_peak = largest_fp16 / 4;
/// Ten times the relative error of plain rounding to FP16.
constexpr double most_fp16_error = 0.004;

/// Its outputs hold only numbers that its inputs hold.
bool passes_values_on(const Node& node) {
  return rearranges(node) || node.is_any({"Concat", "MaxPool", "Relu", "Resize", "Pad", "Identity"});
}

class FloatChoice {
 public:
  FloatChoice(const Graph& graph, const Shapes& shapes) : graph_(graph), shapes_(shapes), links_(graph) {}

  void keep_matches(const std::string& pattern);
  void keep_by_structure();
  void keep_overflows(const Samples& samples, const Workers& workers);
  void keep_inexact(const Samples& samples, const Workers& workers);
  void keep_enclosed();

  std::map<const Node*, std::string> kept;

 private:
  /// The first reason stands.
  void keep(const Node& node, const std::string& reason) {
    if (can_use_fp16(graph_, shapes_, node)) kept.emplace(&node, reason);
  }
  void keep_sources(const Node& node, const std::string& reason);
  std::vector<const Node*> fp16_nodes() const;
  bool reads_constant(const Node& node, bool (*test)(const Tensor&)) const;

  const Graph& graph_;
  const Shapes& shapes_;
  Links links_;
};

std::vector<const Node*> FloatChoice::fp16_nodes() const {
  std::vector<const Node*> nodes;
  for (const Node& node : graph_.nodes) {
    if (!kept.contains(&node) && can_use_fp16(graph_, shapes_, node)) nodes.push_back(&node);
  }
  return nodes;
}

bool FloatChoice::reads_constant(const Node& node, bool (*test)(const Tensor&)) const {
  return std::ranges::any_of(node.inputs, [&](const std::string& input) {
    const Tensor* constant = graph_.constant(input);
    return constant && constant->dtype() == DType::float32 && test(*constant);
  });
}

void FloatChoice::keep_matches(const std::string& pattern) {
  const auto fits = [&](const std::string& name) {
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
  };
  bool matched = false;
  for (const Node& node : graph_.nodes) {
    if (!fits(node.name) && !fits(node.output())) continue;
    keep(node, "asked");
    matched = true;
  }
  if (!matched) {
    fail("{}: --keep-float '{}' matches no node. It must match a whole node or output name; * stands for any text",
         graph_.label, pattern);
  }
}

void FloatChoice::keep_by_structure() {
  for (const Node* node : integer_nodes(graph_)) keep(*node, "");
  const Anatomy anatomy = find_anatomy(graph_);
  for (const Node& node : graph_.nodes) {
    if (!anatomy.in_body[links_.index(node)]) keep(node, "decode");
  }
  for (const Node* node : size_nodes(graph_)) keep(*node, "sizes");
  for (const Node* node : normalisation_nodes(graph_, links_, shapes_)) keep(*node, "normalisation");
}

void FloatChoice::keep_overflows(const Samples& samples, const Workers& workers) {
  const std::vector<const Node*> nodes = fp16_nodes();
  const TensorFigures peaks = measure_peaks(graph_, shapes_, nodes, samples, workers);
  const auto is_high = [&](const std::string& tensor) {
    return peaks.contains(tensor) && peaks.at(tensor) > highest_peak;
  };
  const auto overflows = [](const Tensor& constant) {
    return std::ranges::any_of(constant.values<float>(),
                               [](float value) { return std::isfinite(value) && std::abs(value) > largest_fp16; });
  };
  for (const Node* node : nodes) {
    if (std::ranges::any_of(node->inputs, is_high) || std::ranges::any_of(node->outputs, is_high) ||
        reads_constant(*node, overflows))
      keep(*node, "overflow");
  }
}

/// Also keeps the node's producers in FP32, or its inputs would arrive already rounded.
void FloatChoice::keep_sources(const Node& node, const std::string& reason) {
  for (const std::string& input : node.inputs) {
    const Node* source = links_.producer(input);
    if (!source || kept.contains(source)) continue;
    keep(*source, reason);
    if (passes_values_on(*source)) keep_sources(*source, reason);
  }
}

void FloatChoice::keep_inexact(const Samples& samples, const Workers& workers) {
  std::vector<const Node*> nodes = fp16_nodes();
  std::erase_if(nodes, [](const Node* node) { return passes_values_on(*node); });
  const TensorFigures errors = measure_fp16_errors(graph_, shapes_, nodes, samples, workers);
  for (const Node* node : nodes) {
    if (!errors.contains(node->output()) || errors.at(node->output()) <= most_fp16_error) continue;
    const auto underflows = [](const Tensor& constant) { return fp16_error(constant) > most_fp16_error; };
    keep(*node, reads_constant(*node, underflows) ? "underflow" : "blur");
    keep_sources(*node, kept.at(node));
  }
}

/// A cheap node between FP32 nodes is not worth its two casts.
void FloatChoice::keep_enclosed() {
  for (const Node* node : fp16_nodes()) {
    std::vector<const Node*> neighbours;
    for (const std::string& output : node->outputs)
      std::ranges::copy(links_.readers(output), std::back_inserter(neighbours));
    for (const std::string& input : node->inputs) {
      if (const Node* source = links_.producer(input)) neighbours.push_back(source);
    }
    const auto is_kept = [&](const Node* neighbour) { return kept.contains(neighbour); };
    if (!is_learned(graph_, links_, *node) && !neighbours.empty() && std::ranges::all_of(neighbours, is_kept))
      keep(*node, kept.at(neighbours.back()));
  }
}

}  // namespace

std::map<const Node*, std::string> choose_float_nodes(const Graph& graph, const Shapes& shapes, const Samples& samples,
                                                      const Names& patterns, const Workers& workers) {
  FloatChoice choice(graph, shapes);
  choice.keep_by_structure();
  choice.keep_overflows(samples, workers);
  choice.keep_inexact(samples, workers);
  for (const std::string& pattern : patterns) choice.keep_matches(pattern);
  choice.keep_enclosed();
  return std::move(choice.kept);
}

}  // namespace detquant
