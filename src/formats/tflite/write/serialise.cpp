#include <flatbuffers/flatbuffer_builder.h>

#include "core/fail.hpp"
#include "formats/tflite/schema.hpp"

namespace detquant::tflite {
namespace {

/// Kernels read weights in place from the file, with vector instructions.
constexpr std::size_t buffer_alignment = 16;

class Serialiser {
 public:
  explicit Serialiser(const Model& model) : model_(model) { buffers_.push_back(table({})); }

  std::string bytes() {
    const Offset tensors = list(model_.arrays, [&](const Array& array) { return tensor(array); });
    const Offset operators = list(model_.operators, [&](const Operator& op) { return write_operator(op); });
    const Offset subgraph = table({{slot("SubGraph", "tensors"), tensors},
                                   {slot("SubGraph", "inputs"), numbers(model_.inputs)},
                                   {slot("SubGraph", "outputs"), numbers(model_.outputs)},
                                   {slot("SubGraph", "operators"), operators},
                                   {slot("SubGraph", "name"), text("main")}});
    const Offset metadata = list(model_.metadata, [&](const auto& pair) {
      const std::int32_t index = buffer(std::as_bytes(std::span(pair.second)));
      return table({{slot("Metadata", "name"), text(pair.first)}, {slot("Metadata", "buffer"), index}});
    });
    const auto named = [&](int index) {
      return table(
          {{slot("TensorMap", "name"), text(model_.arrays[index].name)}, {slot("TensorMap", "tensor_index"), index}});
    };
    const Offset signature = table({{slot("SignatureDef", "inputs"), list(model_.inputs, named)},
                                    {slot("SignatureDef", "outputs"), list(model_.outputs, named)},
                                    {slot("SignatureDef", "signature_key"), text("serving_default")}});
    out_.Finish(table({{slot("Model", "version"), static_cast<std::int32_t>(schema_version)},
                       {slot("Model", "operator_codes"), list(codes_, [&](const Code& used) { return code(used); })},
                       {slot("Model", "subgraphs"), numbers(std::vector{subgraph})},
                       {slot("Model", "description"), text("detquant " DETQUANT_VERSION)},
                       {slot("Model", "buffers"), numbers(buffers_)},
                       {slot("Model", "metadata"), metadata},
                       {slot("Model", "signature_defs"), numbers(std::vector{signature})}}),
                file_identifier);
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;
  using Code = std::pair<int, int>;  ///< A builtin and its version.
  using Fields = std::vector<std::pair<Slot, std::variant<Offset, std::int8_t, std::int32_t, float>>>;

  Offset table(const Fields& fields) {
    const auto start = out_.StartTable();
    for (const auto& [field, value] : fields) {
      std::visit([&, place = field](auto held) { add(place, held); }, value);
    }
    return out_.EndTable(start);
  }
  void add(Slot place, Offset offset) { out_.AddOffset(place, offset); }
  void add(Slot place, auto number) { out_.AddElement(place, number); }

  Offset text(const std::string& words) { return out_.CreateString(words).Union(); }
  template <typename T>
  Offset numbers(const std::vector<T>& values) {
    return out_.CreateVector(values).Union();
  }
  Offset list(const auto& items, const auto& write) {
    std::vector<Offset> offsets;
    for (const auto& item : items) offsets.push_back(write(item));
    return numbers(offsets);
  }

  std::int32_t buffer(std::span<const std::byte> data) {
    if (data.empty()) return 0;
    if (out_.GetSize() + data.size() > FLATBUFFERS_MAX_BUFFER_SIZE / 16 * 15) fail("a TFLite file holds under 2 GB");
    out_.ForceVectorAlignment(data.size(), 1, buffer_alignment);
    const Offset stored = out_.CreateVector(reinterpret_cast<const std::uint8_t*>(data.data()), data.size()).Union();
    buffers_.push_back(table({{slot("Buffer", "data"), stored}}));
    return static_cast<std::int32_t>(buffers_.size() - 1);
  }

  Offset tensor(const Array& array) {
    Fields fields{{slot("Tensor", "shape"), numbers(std::vector<std::int32_t>(array.shape.begin(), array.shape.end()))},
                  {slot("Tensor", "type"), tensor_type_of(array.dtype)},
                  {slot("Tensor", "buffer"), array.data ? buffer(array.data->bytes()) : 0},
                  {slot("Tensor", "name"), text(array.name)},
                  {slot("Tensor", "has_rank"), std::int8_t{1}}};
    if (const auto& [scales, zeros, axis] = array.quantization; !scales.empty()) {
      fields.emplace_back(
          slot("Tensor", "quantization"),
          table({{slot("QuantizationParameters", "scale"), numbers(scales)},
                 {slot("QuantizationParameters", "zero_point"), numbers(zeros)},
                 {slot("QuantizationParameters", "quantized_dimension"), static_cast<std::int32_t>(axis)}}));
    }
    return table(fields);
  }

  Offset options(const Builtin& builtin, const Operator& op) {
    Fields fields;
    for (const OptionField& option : builtin.options) {
      const double value = op.option(option.name, option.fallback);
      if (value == option.fallback) continue;
      if (option.type == OptionField::byte) fields.emplace_back(option.slot, static_cast<std::int8_t>(value));
      if (option.type == OptionField::integer) fields.emplace_back(option.slot, static_cast<std::int32_t>(value));
      if (option.type == OptionField::real) fields.emplace_back(option.slot, static_cast<float>(value));
    }
    return table(fields);
  }

  Offset write_operator(const Operator& op) {
    const Builtin builtin = find_builtin(op.op);
    const Code used{builtin.code, version_of(model_, op)};
    const auto index = static_cast<std::int32_t>(std::ranges::find(codes_, used) - codes_.begin());
    if (index == std::ssize(codes_)) codes_.push_back(used);
    return table({{slot("Operator", "opcode_index"), index},
                  {slot("Operator", "inputs"), numbers(op.inputs)},
                  {slot("Operator", "outputs"), numbers(op.outputs)},
                  {slot("Operator", "builtin_options_type"), static_cast<std::int8_t>(builtin.options_type)},
                  {slot("Operator", "builtin_options"), builtin.options_type == 0 ? Offset() : options(builtin, op)}});
  }

  Offset code(const Code& used) {
    return table(
        {{slot("OperatorCode", "deprecated_builtin_code"), static_cast<std::int8_t>(std::min(used.first, INT8_MAX))},
         {slot("OperatorCode", "version"), used.second},
         {slot("OperatorCode", "builtin_code"), used.first}});
  }

  const Model& model_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset> buffers_;  ///< The first is empty, for the tensors that are not constant.
  std::vector<Code> codes_;
};

}  // namespace

std::string serialise(const Model& model) { return Serialiser(model).bytes(); }

}  // namespace detquant::tflite
