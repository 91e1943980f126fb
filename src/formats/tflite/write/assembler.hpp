#pragma once

#include "formats/tflite/layout.hpp"
#include "formats/tflite/model.hpp"

namespace detquant::tflite {

/// An array, and how it stores the tensor that it stands for. Shapes and axes below are that tensor's.
struct Held {
  int array = no_array;
  Order order;
};

struct Type {
  DType dtype = DType::float32;
  std::optional<QParams> qparams;

  bool operator==(const Type&) const = default;
};

/// Adds operators to a model. It transposes and requantizes constants at once, and never repeats a conversion.
class Assembler {
 public:
  Model model;
  std::string name;  ///< New arrays are called after it.

  const Array& operator[](const Held& held) const { return model.arrays[held.array]; }
  Type type(const Held& held) const { return {(*this)[held].dtype, (*this)[held].qparams()}; }
  Shape shape(const Held& held) const { return permuted((*this)[held].shape, places_of(held.order)); }

  Held variable(const Type& type, const Shape& shape, const Order& order);
  Held constant(const Tensor& data, const Quantization& quantization = {});
  /// A scalar. If `beside` is quantized, it gets a scale of its own that represents it exactly.
  Held number(float value, const Type& beside);
  int integers(const Ints& values);

  Held add(const std::string& op, std::vector<int> inputs, const Type& type, const Shape& shape, const Order& order,
           Options options = {});
  Held unary(const std::string& op, const Held& input, const Type& type, Options options = {});
  /// Broadcasts as ONNX does.
  Held elementwise(const std::string& op, std::vector<Held> inputs, const Type& type);

  /// The same values, as far as the type can hold them.
  Held as(const Held& held, const Type& type);
  Held arranged(const Held& held, const Order& order);
  Held reshaped(const Held& held, const Shape& shape);
  Held sliced(const Held& held, const Ints& begin, const Shape& shape);
  /// `pads` are those before each axis, and then those after.
  Held padded(const Held& held, const Ints& pads, float value = 0);
  /// The table that the padding operators take, and the shape that results.
  std::pair<int, Shape> padding(const Held& held, const Ints& pads);

  /// The order in which most of their elements are stored already.
  Order common_order(const std::vector<Held>& inputs) const;

 private:
  /// The same memory under another stored shape.
  int restated(int array, const Shape& stored);

  std::map<int, int> restated_from_;
  std::map<Ints, int> lists_;
  std::map<std::pair<int, Ints>, int> transposed_;
  std::multimap<int, int> retyped_;
  std::map<std::string, int> uses_of_name_;
};

}  // namespace detquant::tflite
