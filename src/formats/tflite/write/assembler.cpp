#include "formats/tflite/write/assembler.hpp"

#include <fmt/format.h>

#include <cmath>

namespace detquant::tflite {
namespace {

template <typename T>
Tensor saturated(const Shape& shape, const auto& values) {
  std::vector<T> narrow;
  narrow.reserve(values.size());
  for (const auto value : values) {
    narrow.push_back(
        static_cast<T>(std::clamp<double>(value, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max())));
  }
  return {shape, narrow};
}

/// Absent for a type in which we make no constants.
std::optional<Tensor> requantized(const Tensor& data, const QParams& from, const Type& type) {
  if (type.dtype == DType::int32) return saturated<std::int32_t>(data.shape(), data.integers());
  std::vector<float> values = data.floats();
  for (float& value : values) value = (value - static_cast<float>(from.zero_point)) * from.scale;
  if (type.dtype == DType::float32) return Tensor(data.shape(), values);
  const QParams to = type.qparams.value_or(QParams{});
  for (float& value : values) value = std::nearbyint(value / to.scale) + static_cast<float>(to.zero_point);
  if (type.dtype == DType::int8) return saturated<std::int8_t>(data.shape(), values);
  if (type.dtype == DType::int16) return saturated<std::int16_t>(data.shape(), values);
  if (type.dtype == DType::uint8) return saturated<std::uint8_t>(data.shape(), values);
  return std::nullopt;
}

Quantization quantization_of(const std::optional<QParams>& qparams) {
  return qparams ? Quantization{{qparams->scale}, {qparams->zero_point}} : Quantization{};
}

}  // namespace

Held Assembler::variable(const Type& type, const Shape& shape, const Order& order) {
  model.arrays.push_back({fmt::format("{}:{}", name, ++uses_of_name_[name]), type.dtype, permuted(shape, order),
                          quantization_of(type.qparams)});
  return {static_cast<int>(model.arrays.size() - 1), order};
}

Held Assembler::constant(const Tensor& data, const Quantization& quantization) {
  const Held held = variable({data.dtype()}, data.shape(), plain_order(data.shape().size()));
  model.arrays.back().quantization = quantization;
  model.arrays.back().data = data;
  return held;
}

Held Assembler::number(float value, const Type& beside) {
  const Held exact = constant(Tensor::scalar(value));
  if (!beside.qparams) return as(exact, beside);
  const auto top = static_cast<float>(qtype_of(beside.dtype).max());
  return as(exact, {beside.dtype, QParams{value == 0 ? beside.qparams->scale : std::abs(value) / top, 0}});
}

int Assembler::integers(const Ints& values) {
  if (!lists_.contains(values)) lists_[values] = constant(saturated<std::int32_t>({std::ssize(values)}, values)).array;
  return lists_.at(values);
}

Held Assembler::add(const std::string& op, std::vector<int> inputs, const Type& type, const Shape& shape,
                    const Order& order, Options options) {
  const Held result = variable(type, shape, order);
  // Else scales that happen to be powers of two select an old kernel, which takes few of those.
  if (type.dtype == DType::int16 && (op == "ADD" || op == "SUB")) options["pot_scale_int16"] = 0;
  model.operators.push_back({op, std::move(inputs), {result.array}, std::move(options)});
  return result;
}

Held Assembler::unary(const std::string& op, const Held& input, const Type& type, Options options) {
  return add(op, {input.array}, type, shape(input), input.order, std::move(options));
}

Held Assembler::elementwise(const std::string& op, std::vector<Held> inputs, const Type& type) {
  std::size_t rank = 0;
  for (const Held& input : inputs) rank = std::max(rank, input.order.size());
  Shape result(rank, 1);
  for (Held& input : inputs) {
    Shape wide = shape(input);
    wide.insert(wide.begin(), rank - wide.size(), 1);
    std::ranges::transform(result, wide, result.begin(), std::ranges::max);
    input = reshaped(input, wide);
  }
  const Order order = common_order(inputs);
  std::vector<int> arrays;
  for (const Held& input : inputs) arrays.push_back(arranged(input, order).array);
  return add(op, arrays, type, result, order);
}

Held Assembler::as(const Held& held, const Type& type) {
  const Type old = this->type(held);
  if (old == type) return held;
  for (auto [done, end] = retyped_.equal_range(held.array); done != end; ++done) {
    if (this->type({done->second}) == type) return {done->second, held.order};
  }
  const std::optional<Tensor>& data = (*this)[held].data;
  const std::optional<Tensor> folded = data ? requantized(*data, old.qparams.value_or(QParams{}), type) : std::nullopt;
  const char* op = type.qparams ? "QUANTIZE" : old.qparams ? "DEQUANTIZE" : "CAST";
  const int array = (folded ? constant(*folded, quantization_of(type.qparams)) : unary(op, held, type)).array;
  retyped_.emplace(held.array, array);
  // Converting between int8 and uint8 is exact, so the source serves for the way back.
  if (old.qparams && type.qparams && old.dtype != type.dtype && size_of(old.dtype) == size_of(type.dtype) &&
      old.qparams->scale == type.qparams->scale)
    retyped_.emplace(array, held.array);
  return {array, held.order};
}

int Assembler::restated(int array, const Shape& stored) {
  if (model.arrays[array].shape == stored) return array;
  if (restated_from_.contains(array)) return restated(restated_from_.at(array), stored);
  const Array& source = model.arrays[array];
  if (source.data) return constant(source.data->reshaped(stored), source.quantization).array;
  const int result = add("RESHAPE", {array, integers(stored)}, type({array}), stored, plain_order(stored.size())).array;
  restated_from_[result] = array;
  return result;
}

Held Assembler::arranged(const Held& held, const Order& order) {
  const Shape sizes = shape(held);
  if (lie_alike(sizes, held.order, order)) return {restated(held.array, permuted(sizes, order)), order};
  const Ints permutation = transposition(held.order, order);
  const auto [known, is_new] = transposed_.emplace(std::pair(held.array, permutation), no_array);
  if (is_new) {
    const Array& source = (*this)[held];
    known->second = source.data ? constant(permuted(*source.data, permutation), source.quantization).array
                                : add("TRANSPOSE", {held.array, integers(permutation)}, type(held), sizes, order).array;
  }
  return {known->second, order};
}

Held Assembler::reshaped(const Held& held, const Shape& shape) {
  if (shape == this->shape(held)) return held;
  const ReshapePlan plan = plan_reshape(this->shape(held), held.order, shape);
  return {restated(arranged(held, plan.before).array, permuted(shape, plan.after)), plan.after};
}

Held Assembler::sliced(const Held& held, const Ints& begin, const Shape& shape) {
  if (shape == this->shape(held)) return held;
  return add("SLICE", {held.array, integers(permuted(begin, held.order)), integers(permuted(shape, held.order))},
             type(held), shape, held.order);
}

std::pair<int, Shape> Assembler::padding(const Held& held, const Ints& pads) {
  Shape sizes = shape(held);
  Ints pairs;
  for (const std::int64_t axis : held.order) {
    pairs.insert(pairs.end(), {pads[axis], pads[axis + sizes.size()]});
    sizes[axis] += pads[axis] + pads[axis + sizes.size()];
  }
  return {constant(saturated<std::int32_t>({std::ssize(sizes), 2}, pairs)).array, sizes};
}

Held Assembler::padded(const Held& held, const Ints& pads, float value) {
  const auto [table, sizes] = padding(held, pads);
  if (sizes == shape(held)) return held;
  const Type kind = type(held);
  const Held filler = as(constant(Tensor::list<float>({value})), kind);
  const bool is_zero =
      (*this)[filler].data->floats().front() == static_cast<float>(kind.qparams.value_or(QParams{}).zero_point);
  if (is_zero) return add("PAD", {held.array, table}, kind, sizes, held.order);
  return add("PADV2", {held.array, table, filler.array}, kind, sizes, held.order);
}

Order Assembler::common_order(const std::vector<Held>& inputs) const {
  const auto elements_in_place = [&](const Held& candidate) {
    std::int64_t count = 0;
    for (const Held& input : inputs) {
      if (!(*this)[input].data && input.order == candidate.order) count += element_count((*this)[input].shape);
    }
    return count;
  };
  return std::ranges::max(inputs, {}, elements_in_place).order;
}

}  // namespace detquant::tflite
