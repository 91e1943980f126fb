#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tflite/model.hpp"

// Looks things up in TFLite's own schema, which the build takes from a package.
namespace detquant::tflite {

/// The schema is of this version, and its files carry this mark.
constexpr const char* file_identifier = "TFL3";
constexpr std::uint32_t schema_version = 3;

/// The elementwise builtins that are one ONNX operator each, and that operator.
inline const std::map<std::string, std::string> same_operators{{"ABS", "Abs"},
                                                               {"ADD", "Add"},
                                                               {"CEIL", "Ceil"},
                                                               {"COS", "Cos"},
                                                               {"DIV", "Div"},
                                                               {"ELU", "Elu"},
                                                               {"EQUAL", "Equal"},
                                                               {"EXP", "Exp"},
                                                               {"FLOOR", "Floor"},
                                                               {"GREATER", "Greater"},
                                                               {"GREATER_EQUAL", "GreaterOrEqual"},
                                                               {"LESS", "Less"},
                                                               {"LESS_EQUAL", "LessOrEqual"},
                                                               {"LOG", "Log"},
                                                               {"LOGICAL_AND", "And"},
                                                               {"LOGICAL_NOT", "Not"},
                                                               {"LOGICAL_OR", "Or"},
                                                               {"LOGISTIC", "Sigmoid"},
                                                               {"MAXIMUM", "Max"},
                                                               {"MINIMUM", "Min"},
                                                               {"MUL", "Mul"},
                                                               {"NEG", "Neg"},
                                                               {"POW", "Pow"},
                                                               {"PRELU", "PRelu"},
                                                               {"RELU", "Relu"},
                                                               {"ROUND", "Round"},
                                                               {"SELECT", "Where"},
                                                               {"SELECT_V2", "Where"},
                                                               {"SIN", "Sin"},
                                                               {"SQRT", "Sqrt"},
                                                               {"SUB", "Sub"},
                                                               {"TANH", "Tanh"},
                                                               {"ADD_N", "Sum"}};

/// A field's offset in its table's vtable.
using Slot = std::uint16_t;
/// Both must be in the schema.
Slot slot(const char* table, const char* field);

struct OptionField {
  std::string_view name;
  Slot slot = 0;
  enum Type : std::uint8_t { byte, integer, real } type = byte;
  double fallback = 0;
};

struct Builtin {
  int code = 0;
  std::uint8_t options_type = 0;
  std::vector<OptionField> options;
};

/// It has no options if there is none of that name.
Builtin find_builtin(std::string_view name);
std::string builtin_name(int code);

/// The oldest version of its operator that can run it.
int version_of(const Model& model, const Operator& op);

/// Undefined for a type that a Tensor cannot hold.
DType dtype_from(int tensor_type);
std::int8_t tensor_type_of(DType dtype);

}  // namespace detquant::tflite
