#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/qparams.hpp"
#include "graph/graph.hpp"

namespace detquant::tflite {

/// One scale and zero point, or one of each for every place along `axis`. Empty if not quantized.
struct Quantization {
  std::vector<float> scales;
  Ints zeros;
  std::int64_t axis = 0;
};

/// A tensor of the file.
struct Array {
  std::string name;
  DType dtype = DType::undefined;
  Shape shape;
  Quantization quantization;
  std::optional<Tensor> data;

  /// If it is quantized to 8 or 16 bits with one scale.
  std::optional<QParams> qparams() const {
    if ((dtype != DType::int8 && dtype != DType::uint8 && dtype != DType::int16) || quantization.scales.size() != 1)
      return std::nullopt;
    return QParams{quantization.scales.front(), static_cast<int>(quantization.zeros.front())};
  }
};

/// By their names in TFLite's schema.
using Options = std::map<std::string, double, std::less<>>;

/// TFLite's index for an optional input that is left out.
constexpr int no_array = -1;

enum Padding : int { same_padding, valid_padding };
enum Activation : int { no_activation, relu, relu_n1_to_1, relu6, tanh_activation };

struct Operator {
  std::string op;  ///< A builtin's name, such as "CONV_2D", or a custom operator's.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Options options;

  bool is(std::string_view name) const { return op == name; }
  double option(std::string_view key, double fallback = 0) const {
    const auto found = options.find(key);
    return found == options.end() ? fallback : found->second;
  }
};

/// The main subgraph of a file. Operators are in an order in which they can run.
struct Model {
  std::deque<Array> arrays;
  std::vector<Operator> operators;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<std::pair<std::string, std::string>> metadata;
};

/// Checks every offset, index and size, but not whether an operator's operands suit it.
Model parse(const std::string& bytes, const std::string& label);

/// The types and shapes of its inputs and outputs.
std::string describe_edges(const Model& model);

std::string serialise(const Model& model);

/// Fuses activations into the operators before them, and drops what no output needs.
void simplify(Model& model);

}  // namespace detquant::tflite
