#include <flatbuffers/flatbuffer_builder.h>

#include "core/fail.hpp"
#include "formats/tflite/schema.hpp"

namespace detquant::tflite {
namespace {

/// Kernels read weights where they lie in the file, with vector instructions.
constexpr std::size_t buffer_alignment = 16;

class Serialiser {
 public:
  explicit Serialiser(const Model& model) : model_(model) { buffers_.push_back(table({})); }

  std::string bytes() {
    const Offset tensors = list(model_.arrays, [&](const Array& array) { return tensor(array); });
    const Offset operators = list(model_.operators, [&](const Operator& step) { return operation(step); });
    const Offset subgraph = table({{subgraph_field::tensors, tensors},
                                   {subgraph_field::inputs, numbers(model_.inputs)},
                                   {subgraph_field::outputs, numbers(model_.outputs)},
                                   {subgraph_field::operators, operators},
                                   {subgraph_field::name, text("main")}});
    const Offset metadata = list(model_.metadata, [&](const auto& pair) {
      return entry(pair.first, buffer(std::as_bytes(std::span(pair.second))));
    });
    const auto named = [&](int index) { return entry(model_.arrays[index].name, index); };
    const Offset signature = table({{signature_field::inputs, list(model_.inputs, named)},
                                    {signature_field::outputs, list(model_.outputs, named)},
                                    {signature_field::key, text("serving_default")}});
    out_.Finish(table({{model_field::version, static_cast<std::int32_t>(schema_version)},
                       {model_field::codes, list(codes_, [&](const Code& used) { return code(used); })},
                       {model_field::subgraphs, numbers(std::vector{subgraph})},
                       {model_field::description, text("detquant " DETQUANT_VERSION)},
                       {model_field::buffers, numbers(buffers_)},
                       {model_field::metadata, metadata},
                       {model_field::signatures, numbers(std::vector{signature})}}),
                file_identifier);
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;
  using Code = std::pair<int, int>;  ///< A builtin and its version.
  using Fields = std::vector<std::pair<std::size_t, std::variant<Offset, std::int8_t, std::int32_t, float>>>;

  Offset table(const Fields& fields) {
    const auto start = out_.StartTable();
    for (const auto& [field, value] : fields) {
      std::visit([&, place = slot(field)](auto held) { add(place, held); }, value);
    }
    return out_.EndTable(start);
  }
  void add(std::uint16_t place, Offset offset) { out_.AddOffset(place, offset); }
  void add(std::uint16_t place, auto number) { out_.AddElement(place, number); }

  Offset text(const std::string& words) { return out_.CreateString(words).Union(); }
  template <typename T>
  Offset numbers(const std::vector<T>& values) {
    return out_.CreateVector(values).Union();
  }
  Offset list(const auto& items, const auto& write) {
    std::vector<Offset> offsets;
    offsets.reserve(items.size());
    for (const auto& item : items) offsets.push_back(write(item));
    return numbers(offsets);
  }

  Offset entry(const std::string& name, std::int32_t index) {
    return table({{entry_field::name, text(name)}, {entry_field::index, index}});
  }

  std::int32_t buffer(std::span<const std::byte> data) {
    if (data.empty()) return 0;
    if (out_.GetSize() + data.size() > FLATBUFFERS_MAX_BUFFER_SIZE / 16 * 15) fail("a TFLite file holds under 2 GB");
    out_.ForceVectorAlignment(data.size(), 1, buffer_alignment);
    const Offset stored = out_.CreateVector(reinterpret_cast<const std::uint8_t*>(data.data()), data.size()).Union();
    buffers_.push_back(table({{buffer_field::data, stored}}));
    return static_cast<std::int32_t>(buffers_.size() - 1);
  }

  Offset tensor(const Array& array) {
    Fields fields{{tensor_field::shape, numbers(std::vector<std::int32_t>(array.shape.begin(), array.shape.end()))},
                  {tensor_field::type, tensor_type_of(array.dtype)},
                  {tensor_field::buffer, array.data ? buffer(array.data->bytes()) : 0},
                  {tensor_field::name, text(array.name)},
                  {tensor_field::has_rank, std::int8_t{1}}};
    if (const auto& [scales, zeros, axis] = array.quantization; !scales.empty()) {
      fields.emplace_back(tensor_field::quantization,
                          table({{quantization_field::scales, numbers(scales)},
                                 {quantization_field::zeros, numbers(zeros)},
                                 {quantization_field::axis, static_cast<std::int32_t>(axis)}}));
    }
    return table(fields);
  }

  Offset options(const Builtin& builtin, const Operator& step) {
    Fields fields;
    for (std::size_t field = 0; field < builtin.options.size(); ++field) {
      const OptionField& option = builtin.options[field];
      const double value = step.option(option.name, option.fallback);
      if (value == option.fallback) continue;
      if (option.type == OptionField::byte) fields.emplace_back(field, static_cast<std::int8_t>(value));
      if (option.type == OptionField::integer) fields.emplace_back(field, static_cast<std::int32_t>(value));
      if (option.type == OptionField::real) fields.emplace_back(field, static_cast<float>(value));
    }
    return table(fields);
  }

  Offset operation(const Operator& step) {
    const Builtin builtin = find_builtin(step.op);
    const Code used{builtin_code(step.op), version_of(model_, step)};
    const auto index = static_cast<std::int32_t>(std::ranges::find(codes_, used) - codes_.begin());
    if (index == std::ssize(codes_)) codes_.push_back(used);
    return table({{operator_field::code, index},
                  {operator_field::inputs, numbers(step.inputs)},
                  {operator_field::outputs, numbers(step.outputs)},
                  {operator_field::options_type, static_cast<std::int8_t>(builtin.options_type)},
                  {operator_field::options, builtin.options_type == 0 ? Offset() : options(builtin, step)}});
  }

  Offset code(const Code& used) {
    return table({{code_field::short_code, static_cast<std::int8_t>(std::min(used.first, INT8_MAX))},
                  {code_field::version, used.second},
                  {code_field::code, used.first}});
  }

  const Model& model_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset> buffers_;  ///< The first is empty, for the tensors that are not constant.
  std::vector<Code> codes_;
};

}  // namespace

std::string serialise(const Model& model) { return Serialiser(model).bytes(); }

}  // namespace detquant::tflite
