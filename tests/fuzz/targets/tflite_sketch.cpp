#include "fuzz/targets/tflite_sketch.hpp"

#include <fmt/format.h>

#include <cstring>
#include <sstream>

#include "formats/tflite/schema.hpp"

namespace detquant::fuzz {
namespace {

constexpr std::int64_t largest_constant = 4096;

Ints integers_in(const std::string& list) {
  Ints values;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) values.push_back(std::strtoll(item.c_str(), nullptr, 10));
  return values;
}

Shape sketched_shape(const std::string& list) {
  Shape shape;
  std::int64_t room = INT32_MAX;
  for (const std::int64_t size : integers_in(list)) {
    if (shape.size() == 8) break;
    shape.push_back(std::clamp<std::int64_t>(size, 0, room));
    room /= std::max<std::int64_t>(1, shape.back());
  }
  return shape;
}

Tensor filled_with(const Ints& values, DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    const std::int64_t value = values[index % values.size()];
    std::memcpy(&tensor.writable_bytes()[index * size_of(dtype)], &value, size_of(dtype));
    if (dtype == DType::float32) tensor.writable<float>()[index] = static_cast<float>(value);
  }
  return tensor;
}

tflite::Array sketched_array(const std::string& word, std::size_t number) {
  static const std::map<char, DType> types{{'f', DType::float32}, {'h', DType::float16}, {'i', DType::int32},
                                           {'l', DType::int64},   {'b', DType::boolean}, {'u', DType::uint8},
                                           {'s', DType::int8},    {'c', DType::int8},    {'w', DType::int16}};
  const std::size_t equals = std::min(word.find('=', 1), word.size());
  tflite::Array array{fmt::format("t{}", number), types.contains(word[0]) ? types.at(word[0]) : DType::undefined,
                      sketched_shape(word.substr(1, equals - 1))};
  const std::int64_t count = element_count(array.shape);
  const bool is_small = count > 0 && count <= largest_constant;
  if (array.dtype == DType::uint8 || array.dtype == DType::int8) {
    const std::size_t scales = word[0] == 'c' && is_small && !array.shape.empty() ? array.shape[0] : 1;
    array.quantization = {std::vector(scales, 0.1F), Ints(scales, 1)};
  }
  const Ints values = integers_in(word.substr(std::min(equals + 1, word.size())));
  if (!values.empty() && is_small && array.dtype != DType::undefined)
    array.data = filled_with(values, array.dtype, array.shape);
  return array;
}

void set_option(const std::string& word, tflite::Operator& step) {
  const std::string key = word.substr(0, word.find(':'));
  const char* digits = word.c_str() + key.size() + 1;
  if (step.op.starts_with("TFLite")) {
    step.options[key] = std::strtod(digits, nullptr);
  } else if (step.options.contains(key)) {
    step.options[key] = static_cast<std::int32_t>(std::strtoll(digits, nullptr, 10));
  }
}

tflite::Operator sketched_operator(const std::string& line, tflite::Model& model) {
  tflite::Operator step;
  std::istringstream words(line);
  words >> step.op;
  for (const tflite::OptionField& field : tflite::find_builtin(step.op).options)
    step.options[std::string(field.name)] = field.fallback;
  std::vector<int>* side = &step.inputs;
  for (std::string word; words >> word;) {
    if (word == ">") {
      side = &step.outputs;
    } else if (word.find(':') != std::string::npos) {
      set_option(word, step);
    } else if (word == "-") {
      step.inputs.push_back(tflite::no_array);
    } else if (word[0] == '@' && !model.arrays.empty()) {
      side->push_back(static_cast<int>(std::strtoull(&word[1], nullptr, 10) % model.arrays.size()));
    } else {
      side->push_back(static_cast<int>(model.arrays.size()));
      model.arrays.push_back(sketched_array(word, model.arrays.size()));
      if (side == &step.inputs && !model.arrays.back().data) model.inputs.push_back(side->back());
    }
  }
  return step;
}

}  // namespace

tflite::Model sketched_model(const std::string& text) {
  tflite::Model model;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    model.operators.push_back(sketched_operator(line, model));
    model.outputs = model.operators.back().outputs;
  }
  return model;
}

}  // namespace detquant::fuzz
