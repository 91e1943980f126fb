#pragma once

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/tflite/layout.hpp"
#include "formats/tflite/model.hpp"
#include "graph/edit.hpp"

namespace detquant::tflite {

/// A tensor of the graph, and how it stores an array. A quantized array's tensor is the output of its DQ.
struct Stored {
  std::string tensor;
  Order order;
};

/// Turns a model into a graph, operator by operator. Quantized values are uint8 inside, which ONNX Runtime fuses best.
/// The file's operands are not validated, so they are accessed with `at`, and the runtime checks the result.
class Reader {
 public:
  Reader(Model source, const std::string& label, std::size_t file_size);

  Graph read();

  // For the rules.
  Graph graph;
  Builder build{graph};
  limits::CopyBudget budget;

  const Array& input(const Operator& op, std::size_t index) const { return model_.arrays.at(op.inputs.at(index)); }
  const Array& output(const Operator& op, std::size_t index = 0) const {
    return model_.arrays.at(op.outputs.at(index));
  }
  static bool has_input(const Operator& op, std::size_t index) {
    return index < op.inputs.size() && op.inputs[index] != no_array;
  }
  /// Refuses the operator if this input varies.
  const Tensor& fixed_values(const Operator& op, std::size_t index) const;
  /// Kept within 32 bits, as every size is, so that sums of them cannot overflow.
  Ints fixed(const Operator& op, std::size_t index) const;
  /// Counted from the front.
  std::int64_t axis(const Operator& op, double given, std::size_t rank) const;

  /// In the order in which it is stored.
  Stored operand(const Operator& op, std::size_t index);
  /// In this order. If it has fewer axes, they are taken to be the last.
  std::string operand(const Operator& op, std::size_t index, const Order& order);
  /// The order of the largest input that varies, if it has as many axes as the output.
  Order common_order(const Operator& op);
  Stored reshaped(const Operator& op, std::size_t index, const Shape& shape);

  /// The array's constant values, in this order and dequantized.
  std::string constant(const Array& array, const Order& order);
  /// Records an output, after the operator's fused activation and the output's Q/DQ pair.
  void give(const Operator& op, std::size_t index, Stored result);

  /// For a custom operator, whose outputs have no shape in the file.
  void declare_shape(const Operator& op, std::size_t index, const Shape& shape);

  /// A picture, and the zeros at its top, left, bottom and right.
  struct Bordered {
    std::string tensor;
    Ints pads;
  };
  /// By the tensors that a PAD made, so that a convolution can do the padding itself.
  std::map<std::string, Bordered> borders;
  /// The tensor behind a Q/DQ pair, if the array is quantized.
  std::string rounded(const std::string& tensor, const Array& array);

  [[noreturn]] void refuse(const Operator& op, std::string_view reason) const;

 private:
  void name_edges();
  void spend_on(const Array& array);
  void read_input(int index, Value& value);
  void read_operator(const Operator& op);
  void read_output(int index, Value& value);
  void take_names();
  Stored stored(int index);
  std::string arranged(int index, const Order& order);
  /// The inputs of a Q or DQ node for integers of this type.
  Names qdq_inputs_for(const std::string& tensor, const Array& array, DType dtype);
  std::string activated(const Operator& op, const std::string& tensor);

  Model model_;
  std::map<int, Stored> stored_;
  std::map<std::pair<std::string, Ints>, std::string> transposed_;
  std::map<std::string, std::optional<QParams>> rounded_;
  std::map<std::string, std::string> names_;  ///< For the tensors that are arrays of the file, what it calls them.
};

/// Reads an operator, and returns its first output.
using ReadRule = Stored (*)(Reader& reader, const Operator& op);
using ReadRules = std::map<std::string, ReadRule>;

// One file each.
ReadRules arithmetic_readers();
ReadRules layer_readers();
ReadRules move_readers();
ReadRules postprocess_readers();
ReadRules selection_readers();

/// The entries that are text, and what Ultralytics and TFLite's metadata writer pack behind the model.
void read_metadata(const Model& model, const std::string& bytes, Graph& graph);

}  // namespace detquant::tflite
