#pragma once

#include <set>

#include "core/fail.hpp"
#include "formats/tflite/write/assembler.hpp"
#include "graph/links.hpp"

namespace detquant::tflite {

/// Where the file could not keep the graph's quantization, by the names of the nodes.
struct Departures {
  Names fixed_scales;  ///< TFLite prescribes the scale of their outputs.
  Names rescaled;      ///< TFLite wants one scale for their inputs and output.
  Names rerounded;     ///< Their weights were not symmetric 8-bit integers.
  Names left_float;    ///< They have quantized weights, but no scale for their input or output.
};

/// Turns a graph into a model, node by node. Quantized values are signed inside, whatever their type in the graph.
class Writer {
 public:
  Writer(const Graph& source, const Tensors& values);

  void write();

  // For the rules.
  const Graph& graph;
  const Links links;
  Assembler out;
  Departures departures;
  Type result;  ///< What the current node should give. It has `qparams` if the node runs on integers.

  /// It has the same value in every run.
  bool is_fixed(const std::string& tensor) const { return !varying_.contains(tensor); }
  const Tensor& value(const std::string& tensor) const { return values_.at(tensor); }
  const Shape& shape(const std::string& tensor) const { return value(tensor).shape(); }
  /// Refuses the node if this input varies.
  const Tensor& fixed(const Node& node, std::size_t index) const;

  /// In whatever type it has.
  Held held(const std::string& tensor);
  /// Quantized if the node runs on integers, else dequantized.
  Held operand(const Node& node, std::size_t index);
  void hold(const std::string& tensor, const Held& held) { held_[tensor] = held; }

  [[noreturn]] void refuse(const Node& node, std::string_view reason) const;

 private:
  void write_input(const Value& input);
  void write_node(const Node& node);
  void write_output(const Value& output);
  Type type_of_result(const Node& node);
  bool is_quantized(const Node& node, std::size_t index);

  const Tensors& values_;
  NameSet varying_;
  std::map<std::string, Held> held_;
};

/// The type that stands for one of ONNX's inside a model.
DType native(DType dtype);

/// Writes a node, and returns its first output.
struct WriteRule {
  enum Kind : std::uint8_t {
    floats,    ///< It has no int8 kernel.
    computes,  ///< It runs on integers if its inputs and its output have scales.
    moves,     ///< Its output has its first input's type.
  } kind = floats;
  Held (*write)(Writer& writer, const Node& node) = nullptr;
};
using WriteRules = std::map<std::string, WriteRule>;

// One file each.
WriteRules arithmetic_writers();
WriteRules quantization_writers();
WriteRules layer_writers();
WriteRules move_writers();
WriteRules picture_writers();
WriteRules selection_writers();

// In quantization.cpp.
/// The signed type of a Q or DQ node. Absent unless it has 8 or 16 bits and one scale.
std::optional<Type> signed_type(const Writer& writer, const Node& node);
/// The type that this tensor will get, if every path from it reaches a Q with its values unchanged.
std::optional<Type> type_after(const Writer& writer, const std::string& tensor);
/// A number that a node compares or mixes with its first input, which may be quantized, as a real value.
float real_operand(Writer& writer, const Node& node, std::size_t index, float fallback);
/// An array for the graph's quantized tensor, whose real values are those that a DQ with `qparams` gives.
Held with_qparams(Writer& writer, const std::string& quantized, const QParams& qparams);

/// A convolution's or a pooling's input, padded if TFLite's two kinds of padding do not fit, and its options.
struct Window {
  Held input;
  Options options;
};
Window place_window(Writer& writer, const Node& node, const Held& input, const Ints& kernel, float filler = 0);

}  // namespace detquant::tflite
