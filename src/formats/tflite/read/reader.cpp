#include "formats/tflite/read/reader.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "formats/onnx/onnx.hpp"
#include "formats/tflite/tflite.hpp"
#include "graph/qdq.hpp"

namespace detquant::tflite {
namespace {

const ReadRules& read_rules() {
  static const ReadRules rules = [] {
    ReadRules all;
    for (const auto some : {arithmetic_readers, layer_readers, move_readers, postprocess_readers, selection_readers})
      all.merge(some());
    return all;
  }();
  return rules;
}

/// What to add to a quantized value or zero point of one type to get the same in another as wide.
int zero_point_shift(DType from, DType to) { return qtype_of(to).min() - qtype_of(from).min(); }

/// The type in which the graph has an array's quantized values.
DType unsigned_dtype(const Array& array) { return array.dtype == DType::int16 ? DType::uint16 : DType::uint8; }

Tensor integers_as(DType dtype, const Shape& shape, const Ints& values) {
  if (size_of(dtype) <= 2) return quantized_tensor(qtype_of(dtype), shape, {values.begin(), values.end()});
  return {shape, std::vector<std::int32_t>(values.begin(), values.end())};
}

Tensor as_uint8(const Tensor& quantized) {
  if (quantized.dtype() != DType::int8) return quantized;
  Tensor shifted(DType::uint8, quantized.shape());
  std::ranges::transform(quantized.bytes(), shifted.writable_bytes().begin(),
                         [](std::byte value) { return value ^ std::byte{0x80}; });
  return shifted;
}

/// TFLite has 64-bit biases for 16-bit activations, and ONNX has none.
Tensor narrowed_bias(const Tensor& bias, const std::string& name, const std::string& label) {
  const Ints values = bias.integers();
  if (!std::ranges::all_of(values, [](std::int64_t value) { return std::in_range<std::int32_t>(value); }))
    fail("{}: the bias '{}' does not fit the 32 bits that ONNX has for it", label, name);
  return integers_as(DType::int32, bias.shape(), values);
}

/// Names become protobuf's strings and parts of messages.
std::string printable(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter < ' ' || letter > '~'; }, '_');
  return name.empty() ? "tensor" : name;
}

}  // namespace

Reader::Reader(Model source, const std::string& label, std::size_t file_size)
    : graph{.label = label}, budget(label, file_size), model_(std::move(source)) {
  NameSet unknown;
  for (const Operator& op : model_.operators) {
    if (!read_rules().contains(op.op) && !op.is("SHAPE") && !op.is("DENSIFY")) unknown.insert(printable(op.op));
  }
  if (unknown.contains("edgetpu-custom-op") || unknown.contains("ethos-u"))
    fail("{}: it is compiled for an accelerator ({}). Pass the file that the compiler was given", label,
         fmt::join(unknown, ", "));
  if (!unknown.empty()) fail("{}: we cannot convert TFLite's {} to ONNX", label, fmt::join(unknown, ", "));
  for (Array& array : model_.arrays) array.name = printable(array.name);
}

Graph Reader::read() {
  name_edges();
  for (std::size_t at = 0; at < model_.inputs.size(); ++at) read_input(model_.inputs[at], graph.inputs[at]);
  for (const Operator& op : model_.operators) {
    try {
      read_operator(op);
    } catch (const std::out_of_range&) {
      refuse(op, "its operands do not fit it, so the file may be damaged");
    }
  }
  for (std::size_t at = 0; at < model_.outputs.size(); ++at) read_output(model_.outputs[at], graph.outputs[at]);
  build.finish();
  take_names();
  return std::move(graph);
}

void Reader::name_edges() {
  if (model_.outputs.empty()) fail("{}: it has no output", graph.label);
  for (const std::vector<int>* indices : {&model_.inputs, &model_.outputs}) {
    for (const int index : *indices) spend_on(model_.arrays[index]);
  }
  for (const int index : model_.inputs) graph.inputs.push_back({build.fresh(model_.arrays[index].name)});
  for (const int index : model_.outputs) graph.outputs.push_back({build.fresh(model_.arrays[index].name)});
}

void Reader::spend_on(const Array& array) {
  constexpr std::size_t bytes_of_nodes = 1024;  // Roughly the memory of the nodes that one use of an array adds.
  budget.spend(bytes_of_nodes + array.name.size() + array.quantization.zeros.size() * sizeof(std::int64_t) +
               (array.data ? array.data->bytes().size() : 0));
}

void Reader::read_input(int index, Value& value) {
  const Array& array = model_.arrays[index];
  if (array.dtype == DType::undefined || array.dtype == DType::int16 || element_count(array.shape) == 0 ||
      (!array.qparams() && !array.quantization.scales.empty()))
    fail("{}: its input '{}' is empty, or of a type that we cannot convert", graph.label, array.name);
  value = declare(value.name, array.dtype, array.shape);
  names_[value.name] = value.name;
  const std::string real =
      array.qparams() ? add_dequantize(build, qdq_inputs_for(value.name, array, array.dtype)) : value.name;
  stored_[index] = {array.dtype == DType::int8 ? rounded(real, array) : real, plain_order(array.shape.size())};
}

void Reader::read_operator(const Operator& op) {
  for (const std::vector<int>* indices : {&op.inputs, &op.outputs}) {
    for (const int index : *indices) {
      if (index == no_array) continue;
      const Array& array = model_.arrays[index];
      spend_on(array);
      if (array.dtype == DType::undefined) refuse(op, fmt::format("'{}' is of a type such as int4", array.name));
      if (!array.data && !array.qparams() && !array.quantization.scales.empty())
        refuse(op, fmt::format("'{}' is quantized, but not to 8 or 16 bits with one scale", array.name));
    }
  }
  if (std::ranges::any_of(op.outputs, [&](int index) { return stored_.contains(index); }))
    refuse(op, "something else has made it already");
  if ((op.is("DEQUANTIZE") || op.is("DENSIFY")) && input(op, 0).data) {
    model_.arrays.at(op.outputs.at(0)) = input(op, 0);
    return;
  }
  if (op.is("SHAPE")) {
    const Shape& shape = input(op, 0).shape;
    const Tensor sizes = integers_as(DType::int32, {std::ssize(shape)}, shape);
    model_.arrays.at(op.outputs.at(0)) = {output(op).name, sizes.dtype(), sizes.shape(), {}, sizes};
    return;
  }
  give(op, 0, read_rules().at(op.op)(*this, op));
}

void Reader::read_output(int index, Value& value) {
  const Array& array = model_.arrays[index];
  const std::string real = arranged(index, plain_order(stored(index).order.size()));
  value = declare(value.name, array.dtype, array.shape);
  if (array.dtype == DType::int16)
    fail("{}: its output '{}' holds int16, and we read only float and 8-bit outputs", graph.label, array.name);
  if (array.qparams()) {
    add_quantize(build, qdq_inputs_for(real, array, array.dtype), {}, value.name);
  } else {
    build.add("Identity", {real}, {}, value.name);
  }
}

void Reader::take_names() {
  const Links links(graph);
  for (const Node& node : graph.nodes) {
    if (node.is("Identity") && links.producer(node.inputs[0]) &&
        !links.is_output(names_.contains(node.inputs[0]) ? names_.at(node.inputs[0]) : ""))
      names_[node.inputs[0]] = node.output();
  }
  const auto rename = [&](std::string& tensor) { tensor = names_.contains(tensor) ? names_.at(tensor) : tensor; };
  for (Node& node : graph.nodes) {
    if (names_.contains(node.output())) node.name = names_.at(node.output());
    std::ranges::for_each(node.inputs, rename);
    std::ranges::for_each(node.outputs, rename);
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.is("Identity") && node.inputs == node.outputs; });
  for (const auto& [tensor, name] : names_) {
    if (auto constant = graph.constants.extract(tensor)) graph.constants.emplace(name, constant.mapped());
  }
}

const Tensor& Reader::fixed_values(const Operator& op, std::size_t index) const {
  const Array& array = input(op, index);
  if (!array.data) refuse(op, fmt::format("its input '{}' is not constant", array.name));
  if (array.dtype == DType::int16) refuse(op, fmt::format("its input '{}' holds int16", array.name));
  return *array.data;
}

Ints Reader::fixed(const Operator& op, std::size_t index) const {
  Ints values = fixed_values(op, index).integers();
  for (std::int64_t& value : values) value = std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

std::int64_t Reader::axis(const Operator& op, double given, std::size_t rank) const {
  const auto count = static_cast<double>(rank);
  if (given < -count || given >= count) refuse(op, "it names an axis that its tensor lacks");
  return static_cast<std::int64_t>(given < 0 ? given + count : given);
}

Stored Reader::stored(int index) {
  if (stored_.contains(index)) return stored_.at(index);
  const Array& array = model_.arrays.at(index);
  if (!array.data) fail("{}: nothing in the graph makes the tensor '{}'", graph.label, array.name);
  const Order order = plain_order(array.shape.size());
  return stored_[index] = {constant(array, order), order};
}

Stored Reader::operand(const Operator& op, std::size_t index) { return stored(op.inputs.at(index)); }

std::string Reader::arranged(int index, const Order& order) {
  const Array& array = model_.arrays.at(index);
  if (array.data) return constant(array, order);
  const Stored have = stored(index);
  if (have.order == order) return have.tensor;
  const Ints permutation = transposition(have.order, order);
  std::string& moved = transposed_[{have.tensor, permutation}];
  if (moved.empty()) moved = rounded(build.transpose(have.tensor, permutation), array);
  return moved;
}

std::string Reader::operand(const Operator& op, std::size_t index, const Order& order) {
  Array array = input(op, index);
  if (array.shape.size() > order.size()) refuse(op, fmt::format("'{}' has too many dimensions", array.name));
  if (array.shape.size() == order.size()) return arranged(op.inputs[index], order);
  if (array.shape.empty() || order == plain_order(order.size()))
    return arranged(op.inputs[index], plain_order(array.shape.size()));
  array.quantization.axis += std::ssize(order) - std::ssize(array.shape);
  array.shape.insert(array.shape.begin(), order.size() - array.shape.size(), 1);
  if (array.data) {
    array.data = array.data->reshaped(array.shape);
    return constant(array, order);
  }
  const Stored wide = reshaped(op, index, array.shape);
  return rounded(build.transpose(wide.tensor, transposition(wide.order, order)), array);
}

Order Reader::common_order(const Operator& op) {
  Order order = plain_order(output(op).shape.size());
  std::pair<std::int64_t, bool> best;
  for (std::size_t index = 0; index < op.inputs.size(); ++index) {
    const Array& array = input(op, index);
    if (array.data || array.shape.size() != order.size()) continue;
    const std::pair merit(element_count(array.shape), operand(op, index).order == channels_first);
    if (merit > best) std::tie(best, order) = std::pair(merit, operand(op, index).order);
  }
  return order;
}

Stored Reader::reshaped(const Operator& op, std::size_t index, const Shape& shape) {
  const Array& array = input(op, index);
  const Stored have = operand(op, index);
  if (element_count(shape) != element_count(array.shape) || element_count(shape) == 0)
    refuse(op, "its shapes are empty or depend on the input's size");
  if (shape == array.shape) return have;
  const ReshapePlan plan = plan_reshape(array.shape, have.order, shape);
  const std::string ready =
      lie_alike(array.shape, have.order, plan.before) ? have.tensor : operand(op, index, plan.before);
  return {rounded(build.reshape(ready, permuted(shape, plan.after)), array), plan.after};
}

Names Reader::qdq_inputs_for(const std::string& tensor, const Array& array, DType dtype) {
  const Quantization& given = array.quantization;
  const Shape shape = given.scales.size() == 1 ? Shape{} : Shape{std::ssize(given.scales)};
  Ints zeros = given.zeros;
  for (std::int64_t& zero : zeros) zero += zero_point_shift(array.dtype, dtype);
  return {tensor, build.constant({shape, given.scales}, array.name + "_scale"),
          build.constant(integers_as(dtype, shape, zeros), array.name + "_zero_point")};
}

std::string Reader::constant(const Array& array, const Order& order) {
  if (!array.data || order.size() != array.shape.size())
    fail("{}: its weights '{}' vary, or have the wrong number of dimensions", graph.label, array.name);
  Tensor data = permuted(*array.data, order);
  if (data.dtype() == DType::float16) return build.constant({data.shape(), data.floats()}, array.name);
  if (array.quantization.scales.empty()) return build.constant(data, array.name);
  if (data.dtype() == DType::int64) data = narrowed_bias(data, array.name, graph.label);
  if (size_of(data.dtype()) > 2 && data.dtype() != DType::int32)
    fail("{}: '{}' holds quantized {} values, which we cannot convert", graph.label, array.name, name_of(data.dtype()));
  // Weights too are unsigned: without VNNI, ONNX Runtime's sums of signed ones overflow unless they were made for it.
  const Tensor quantized = as_uint8(data);
  Attributes attributes;
  if (array.quantization.scales.size() > 1) attributes["axis"] = places_of(order).at(array.quantization.axis);
  return add_dequantize(build, qdq_inputs_for(build.constant(quantized, array.name), array, quantized.dtype()),
                        attributes);
}

std::string Reader::rounded(const std::string& tensor, const Array& array) {
  std::optional<QParams> qparams = array.qparams();
  if (qparams) qparams->zero_point += zero_point_shift(array.dtype, unsigned_dtype(array));
  if (!qparams || rounded_[tensor] == qparams) return tensor;
  Names inputs = qdq_inputs_for(tensor, array, unsigned_dtype(array));
  inputs[0] = add_quantize(build, inputs, {}, build.fresh(tensor + "_quantized"));
  std::string real = add_dequantize(build, inputs, {}, build.fresh(tensor + "_rounded"));
  rounded_[real] = qparams;
  return real;
}

std::string Reader::activated(const Operator& op, const std::string& tensor) {
  const auto activation = static_cast<int>(op.op.starts_with("TFLite") ? 0 : op.option("fused_activation_function"));
  if (activation == no_activation) return tensor;
  if (activation == tanh_activation) return build.add("Tanh", {tensor});
  if (activation < relu || activation > relu6) refuse(op, "we do not know its activation");
  const float low = activation == relu_n1_to_1 ? -1 : 0;
  float high = activation == relu ? INFINITY : activation == relu6 ? 6 : 1;
  std::string input = tensor;
  if (const std::optional<QParams> qparams = output(op).qparams()) {
    // The runtime keeps the operator integer only if its activation spans the quantized range, or comes after a Q/DQ.
    const DType dtype = unsigned_dtype(output(op));
    const int zero = qparams->zero_point + zero_point_shift(output(op).dtype, dtype);
    const float last = static_cast<float>(qtype_of(dtype).max() - zero) * qparams->scale;
    if (last < high + qparams->scale / 2) high = std::max(high, last);
    if (last > high || static_cast<float>(-zero) * qparams->scale < low) input = rounded(tensor, output(op));
  }
  return activation == relu ? build.add("Relu", {input})
                            : build.add("Clip", {input, build.scalar(low), build.scalar(high)});
}

void Reader::give(const Operator& op, std::size_t index, Stored result) {
  const Array& array = output(op, index);
  if (array.data || result.order.size() != array.shape.size())
    refuse(op, "its output is constant, or of the wrong rank");
  const std::string exact = activated(op, result.tensor);
  // The converter joins the names of all that it fused.
  if (!names_.contains(exact) && !rounded_[exact])
    names_[exact] = build.fresh(array.name.substr(0, array.name.find(';', 1)));
  stored_[op.outputs[index]] = {rounded(exact, array), std::move(result.order)};
}

void Reader::declare_shape(const Operator& op, std::size_t index, const Shape& shape) {
  model_.arrays.at(op.outputs.at(index)).shape = shape;
}

void Reader::refuse(const Operator& op, std::string_view reason) const {
  const std::string made = op.outputs.empty() ? "nothing" : fmt::format("'{}'", output(op).name);
  fail("{}: we cannot convert the {} that makes {} to ONNX: {}", graph.label, op.op, made, reason);
}

}  // namespace detquant::tflite

namespace detquant {

Graph read_tflite(const std::string& bytes, const std::string& label) {
  const tflite::Model model = tflite::parse(bytes, label);
  Graph graph = with_16_bit_opset(tflite::Reader(model, label, bytes.size()).read());
  read_metadata(model, bytes, graph);
  return graph;
}

}  // namespace detquant
