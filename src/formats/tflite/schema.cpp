#include "formats/tflite/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

namespace detquant::tflite {
namespace {

/// In the order of their codes. StableHLO's follow.
constexpr const char* builtin_names =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE "
    "BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM "
    "ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK "
    "LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE "
    "ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

const Names& names_by_code() {
  static const Names names = [] {
    std::istringstream words(builtin_names);
    return Names(std::istream_iterator<std::string>(words), {});
  }();
  return names;
}

/// Those that have options, or a later version for int8.
std::vector<Builtin> describe_builtins() {
  using enum OptionField::Type;
  const OptionField padding{"padding"};
  const OptionField activation{"activation"};
  const OptionField axis{"axis", integer};
  const OptionField stride_w{"stride_w", integer};
  const OptionField stride_h{"stride_h", integer};
  const OptionField dilation_w{"dilation_w", integer, 1};
  const OptionField dilation_h{"dilation_h", integer, 1};
  const std::vector<OptionField> pool{padding,   stride_w, stride_h, {"filter_w", integer}, {"filter_h", integer},
                                      activation};
  const std::vector<OptionField> reducer{OptionField{"keep_dims"}};
  const std::vector<OptionField> activated{activation};
  return {
      {"ADD", 2, 11, activated},
      {"AVERAGE_POOL_2D", 2, 5, pool},
      {"CONCATENATION", 2, 10, {axis, activation}},
      {"CONV_2D", 3, 1, {padding, stride_w, stride_h, activation, dilation_w, dilation_h}},
      {"DEPTHWISE_CONV_2D",
       3,
       2,
       {padding, stride_w, stride_h, {"multiplier", integer}, activation, dilation_w, dilation_h}},
      {"DEPTH_TO_SPACE", 2, 94, {{"block", integer}}},
      {"DEQUANTIZE", 2, 38},
      {"FULLY_CONNECTED", 4, 8, {activation, {"weights_format"}}},
      {"LOGISTIC", 2},
      {"MAX_POOL_2D", 2, 5, pool},
      {"MUL", 2, 21, activated},
      {"RELU", 2},
      {"RELU6", 2},
      {"RESIZE_BILINEAR", 2, 15, {{}, {}, {"align_corners"}, {"half_pixel"}}},
      {"SOFTMAX", 2, 9, {{"beta", real}}},
      {"SPACE_TO_DEPTH", 2, 19, {{"block", integer}}},
      {"TANH", 2},
      {"PAD", 2, 22},
      {"GATHER", 2, 23, {axis, {"batch_dims", integer}}},
      {"TRANSPOSE", 2, 26},
      {"MEAN", 2, 27, reducer},
      {"SUB", 2, 28, activated},
      {"DIV", 1, 29, activated},
      {"STRIDED_SLICE",
       2,
       32,
       {{"begin_mask", integer},
        {"end_mask", integer},
        {"ellipsis_mask", integer},
        {"new_axis_mask", integer},
        {"shrink_axis_mask", integer},
        {"offset"}}},
      {"EXP", 2, 33},
      {"TOPK_V2", 2, 34},
      {"MAXIMUM", 2, 39},
      {"ARG_MAX", 2, 40, {{"output_type"}}},
      {"MINIMUM", 2, 39},
      {"LESS", 2, 41},
      {"NEG", 1, 42},
      {"PADV2", 2, 43},
      {"GREATER", 2, 44},
      {"GREATER_EQUAL", 2, 45},
      {"LESS_EQUAL", 2, 46},
      {"SLICE", 2, 48},
      {"TRANSPOSE_CONV", 3, 49, {padding, stride_w, stride_h, activation}},
      {"TILE", 1, 51},
      {"EQUAL", 2, 53},
      {"SUM", 2, 27, reducer},
      {"POW", 1, 56},
      {"ARG_MIN", 2, 57, {{"output_type"}}},
      {"REDUCE_MAX", 2, 27, reducer},
      {"PACK", 2, 59, {{"count", integer}, axis}},
      {"LOGICAL_OR", 1, 60},
      {"LOGICAL_AND", 1, 62},
      {"LOGICAL_NOT", 1, 63},
      {"UNPACK", 2, 64, {{"count", integer}, axis}},
      {"REDUCE_MIN", 2, 27, reducer},
      {"FLOOR_MOD", 1, 72},
      {"RESIZE_NEAREST_NEIGHBOR", 2, 74, {{"align_corners"}, {"half_pixel"}}},
      {"LEAKY_RELU", 1, 75, {{"alpha", real}}},
      {"MIRROR_PAD", 2, 77, {{"symmetric"}}},
      {"ABS", 2, 78},
      {"GATHER_ND", 1, 83},
      {"COS", 1, 84},
      {"QUANTIZE", 1, 89},
      {"HARD_SWISH", 1, 91},
      {"NON_MAX_SUPPRESSION_V4", 1, 95},
      {"SELECT_V2", 1, 98},
      {"BATCH_MATMUL", 2, 101, {{"adj_x"}, {"adj_y"}}},
      {"GELU", 1, 116, {{"approximate"}}},
  };
}

/// By TFLite's numbers.
constexpr std::array tensor_types{DType::float32,   DType::float16,   DType::int32,   DType::uint8,
                                  DType::int64,     DType::undefined, DType::boolean, DType::int16,
                                  DType::undefined, DType::int8,      DType::float64};

/// The versions that first took more than four dimensions.
const std::map<std::string_view, int> five_dimensions{{"DIV", 2},           {"MAXIMUM", 3},   {"MINIMUM", 3},
                                                      {"SUB", 3},           {"PAD", 4},       {"PADV2", 4},
                                                      {"STRIDED_SLICE", 4}, {"TRANSPOSE", 4}, {"SLICE", 5}};

}  // namespace

Builtin find_builtin(std::string_view name) {
  static const std::vector<Builtin> builtins = describe_builtins();
  const auto found = std::ranges::find(builtins, name, &Builtin::name);
  return found == builtins.end() ? Builtin{} : *found;
}

std::string builtin_name(int code) {
  return code >= 0 && code < std::ssize(names_by_code()) ? names_by_code()[code]
                                                         : fmt::format("builtin number {}", code);
}

int builtin_code(std::string_view name) {
  return static_cast<int>(std::ranges::find(names_by_code(), name) - names_by_code().begin());
}

int version_of(const Model& model, const Operator& step) {
  const auto input = [&](std::size_t index) -> const Array& { return model.arrays[step.inputs[index]]; };
  const auto scale = [](const Array& array) { return array.coding().value_or(Coding{0}).scale; };
  const Array& first = input(0);
  if (first.shape.size() > 4 && five_dimensions.contains(step.op)) return five_dimensions.at(step.op);
  if (step.op == "CONV_2D" && first.shape[3] != input(1).shape[3]) return 6;
  if (step.op == "TRANSPOSE_CONV" || (step.op == "DEQUANTIZE" && first.dtype == DType::float16)) return 3;
  if (step.option("half_pixel") != 0 || (step.op == "RESIZE_NEAREST_NEIGHBOR" && step.option("align_corners") != 0))
    return 3;
  if (step.op == "MUL" && first.coding() && scale(first) * scale(input(1)) >= scale(model.arrays[step.outputs[0]]))
    return 3;
  if (first.dtype == DType::int8) return find_builtin(step.op).int8_version;
  const bool dilated = step.option("dilation_w", 1) * step.option("dilation_h", 1) > 1;
  return step.op == "DEPTHWISE_CONV_2D" && dilated ? 2 : 1;
}

DType dtype_from(int tensor_type) {
  return tensor_type >= 0 && tensor_type < std::ssize(tensor_types) ? tensor_types[tensor_type] : DType::undefined;
}

std::int8_t tensor_type_of(DType dtype) {
  return static_cast<std::int8_t>(std::ranges::find(tensor_types, dtype) - tensor_types.begin());
}

}  // namespace detquant::tflite
