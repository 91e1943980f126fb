#include "formats/tflite/schema.hpp"

#include <flatbuffers/reflection_generated.h>
#include <fmt/format.h>
#include <schema_bfbs_generated.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

namespace detquant::tflite {
namespace {

const reflection::Schema& schema() { return *reflection::GetSchema(::tflite::ModelBinarySchema::data()); }

const reflection::Enum& enum_named(const std::string& name) {
  return *schema().enums()->LookupByKey(("tflite." + name).c_str());
}

/// The schema does not say which table holds an operator's options. It has the operator's name, but for these.
const std::map<std::string_view, std::string_view> shared_options{
    {"AVERAGE_POOL_2D", "Pool2D"}, {"MAX_POOL_2D", "Pool2D"}, {"MEAN", "Reducer"},       {"MAXIMUM", "MaximumMinimum"},
    {"MINIMUM", "MaximumMinimum"}, {"SUM", "Reducer"},        {"REDUCE_MAX", "Reducer"}, {"REDUCE_MIN", "Reducer"}};

/// Null for an operator without options.
const reflection::EnumVal* options_table_of(std::string_view op) {
  // Their operands say it all, and a table that we left blank would contradict those.
  if (op == "RESHAPE" || op == "CAST") return nullptr;
  const auto plain = [](std::string_view name) {
    std::string letters;
    for (const char letter : name) {
      if (letter != '_') letters += static_cast<char>(std::toupper(letter));
    }
    return letters;
  };
  const std::string wanted = plain(shared_options.contains(op) ? shared_options.at(op) : op) + "OPTIONS";
  for (const reflection::EnumVal* table : *enum_named("BuiltinOptions").values()) {
    if (plain(table->name()->c_str()) == wanted) return table;
  }
  return nullptr;
}

Builtin describe_builtin(const reflection::EnumVal& op) {
  Builtin builtin{static_cast<int>(op.value())};
  const reflection::EnumVal* table = options_table_of(op.name()->c_str());
  if (!table) return builtin;
  builtin.options_type = static_cast<std::uint8_t>(table->value());
  for (const reflection::Field* field : *schema().objects()->Get(table->union_type()->index())->fields()) {
    const reflection::BaseType type = field->type()->base_type();
    if (field->deprecated() || type > reflection::Double) continue;  // We read and write no lists.
    const auto kind = type == reflection::Float ? OptionField::real
                      : type >= reflection::Int ? OptionField::integer
                                                : OptionField::byte;
    const double usual =
        kind == OptionField::real ? field->default_real() : static_cast<double>(field->default_integer());
    builtin.options.push_back({field->name()->c_str(), field->offset(), kind, usual});
  }
  return builtin;
}

/// The versions that first took int8, where that is not the first. The schema does not hold them.
int int8_version(std::string_view op) {
  // clang-format off
  static const std::set<std::string_view> second{
      "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "DEPTH_TO_SPACE", "DEQUANTIZE", "LOGISTIC", "MAX_POOL_2D", "MUL",
      "RELU", "RELU6", "RESIZE_BILINEAR", "SOFTMAX", "SPACE_TO_DEPTH", "TANH", "PAD", "GATHER", "TRANSPOSE", "MEAN",
      "SUB", "STRIDED_SLICE", "EXP", "TOPK_V2", "MAXIMUM", "ARG_MAX", "MINIMUM", "LESS", "PADV2", "GREATER",
      "GREATER_EQUAL", "LESS_EQUAL", "SLICE", "EQUAL", "SUM", "ARG_MIN", "REDUCE_MAX", "PACK", "UNPACK", "REDUCE_MIN",
      "RESIZE_NEAREST_NEIGHBOR", "MIRROR_PAD", "ABS", "BATCH_MATMUL"};
  // clang-format on
  static const std::map<std::string_view, int> later{
      {"CONV_2D", 3}, {"DEPTHWISE_CONV_2D", 3}, {"TRANSPOSE_CONV", 3}, {"FULLY_CONNECTED", 4}, {"TILE", 3}};
  return later.contains(op) ? later.at(op) : second.contains(op) ? 2 : 1;
}

/// The versions that first took int16 activations. CONV_2D's is that with a 32-bit bias.
const std::map<std::string_view, int> int16_versions{{"CONV_2D", 8},
                                                     {"DEPTHWISE_CONV_2D", 5},
                                                     {"FULLY_CONNECTED", 7},
                                                     {"BATCH_MATMUL", 3},
                                                     {"ADD", 3},
                                                     {"SUB", 5},
                                                     {"MUL", 4},
                                                     {"LOGISTIC", 3},
                                                     {"TANH", 3},
                                                     {"SOFTMAX", 3},
                                                     {"EXP", 2},
                                                     {"RELU", 3},
                                                     {"RELU6", 3},
                                                     {"LEAKY_RELU", 2},
                                                     {"MAXIMUM", 4},
                                                     {"MINIMUM", 4},
                                                     {"MEAN", 3},
                                                     {"SUM", 2},
                                                     {"REDUCE_MAX", 3},
                                                     {"MAX_POOL_2D", 3},
                                                     {"AVERAGE_POOL_2D", 3},
                                                     {"CONCATENATION", 3},
                                                     {"GATHER", 4},
                                                     {"SLICE", 4},
                                                     {"STRIDED_SLICE", 2},
                                                     {"TRANSPOSE", 5},
                                                     {"PAD", 3},
                                                     {"PADV2", 3},
                                                     {"RESIZE_BILINEAR", 4},
                                                     {"RESIZE_NEAREST_NEIGHBOR", 4},
                                                     {"QUANTIZE", 2},
                                                     {"DEQUANTIZE", 3}};

/// By TFLite's numbers.
constexpr std::array tensor_types{DType::float32,   DType::float16,   DType::int32,   DType::uint8,
                                  DType::int64,     DType::undefined, DType::boolean, DType::int16,
                                  DType::undefined, DType::int8,      DType::float64};

/// The versions that first took more than four dimensions.
const std::map<std::string_view, int> five_dimensions{{"DIV", 2},           {"MAXIMUM", 3},   {"MINIMUM", 3},
                                                      {"SUB", 3},           {"PAD", 4},       {"PADV2", 4},
                                                      {"STRIDED_SLICE", 4}, {"TRANSPOSE", 4}, {"SLICE", 5}};

}  // namespace

Slot slot(const char* table, const char* field) {
  return schema()
      .objects()
      ->LookupByKey((std::string("tflite.") + table).c_str())
      ->fields()
      ->LookupByKey(field)
      ->offset();
}

Builtin find_builtin(std::string_view name) {
  static const auto builtins = [] {
    std::map<std::string, Builtin, std::less<>> all;
    for (const reflection::EnumVal* op : *enum_named("BuiltinOperator").values())
      all[op->name()->str()] = describe_builtin(*op);
    return all;
  }();
  const auto found = builtins.find(name);
  return found == builtins.end() ? Builtin{} : found->second;
}

std::string builtin_name(int code) {
  const reflection::EnumVal* op = enum_named("BuiltinOperator").values()->LookupByKey(code);
  return op ? op->name()->str() : fmt::format("builtin number {}", code);
}

int version_of(const Model& model, const Operator& op) {
  const auto input = [&](std::size_t index) -> const Array& { return model.arrays[op.inputs[index]]; };
  const auto scale = [](const Array& array) { return array.qparams().value_or(QParams{0}).scale; };
  const Array& first = input(0);
  const int for_rank = first.shape.size() > 4 && five_dimensions.contains(op.op) ? five_dimensions.at(op.op) : 1;
  const bool has_int16 = first.dtype == DType::int16 || model.arrays[op.outputs[0]].dtype == DType::int16;
  if (has_int16 && int16_versions.contains(op.op)) return std::max(for_rank, int16_versions.at(op.op));
  if (for_rank > 1) return for_rank;
  if (op.is("CONV_2D") && first.shape[3] != input(1).shape[3]) return 6;
  if (op.is("TRANSPOSE_CONV") || (op.is("DEQUANTIZE") && first.dtype == DType::float16)) return 3;
  if (op.option("half_pixel_centers") != 0 || (op.is("RESIZE_NEAREST_NEIGHBOR") && op.option("align_corners") != 0))
    return 3;
  if (op.is("MUL") && first.qparams() && scale(first) * scale(input(1)) >= scale(model.arrays[op.outputs[0]])) return 3;
  if (first.dtype == DType::int8) return int8_version(op.op);
  const bool dilated = op.option("dilation_w_factor", 1) * op.option("dilation_h_factor", 1) > 1;
  return op.is("DEPTHWISE_CONV_2D") && dilated ? 2 : 1;
}

DType dtype_from(int tensor_type) {
  return tensor_type >= 0 && tensor_type < std::ssize(tensor_types) ? tensor_types[tensor_type] : DType::undefined;
}

std::int8_t tensor_type_of(DType dtype) {
  return static_cast<std::int8_t>(std::ranges::find(tensor_types, dtype) - tensor_types.begin());
}

}  // namespace detquant::tflite
