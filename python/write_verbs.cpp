// Writes the package's _verbs.py at build time: for each verb a typed function, from the declarations of its options.

#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <regex>

#include "options/verbs.hpp"

namespace detquant::options {
namespace {

constexpr std::string_view preface =
    R"("""The verbs. The build writes this file from the declarations in options/verbs.cpp."""

from collections.abc import Iterable
from typing import Literal

from detquant import _arguments as arguments
from detquant import _core, _notebook
from detquant._arguments import Channels, Images, Model, Names, Path, Progress, Size
from detquant._inputs import Inputs, to_inputs
from detquant._results import ConvertResult, ExportResult, QuantizeResult, Result, SliceResult
)";

struct Parameter {
  std::string type;
  std::string usual;             ///< Empty if it must be given.
  std::string converted = "{}";  ///< What the extension is passed, with {} for the parameter.
};

Parameter parameter_for(const Option& option) {
  const Parameter path{"Path | None", "None", "arguments.to_path({})"};
  const Overloads describe{
      [](bool* value) { return Parameter{"bool", *value ? "True" : "False"}; },
      [](int* value) { return Parameter{"int", fmt::to_string(*value)}; },
      [](float* value) { return Parameter{"float", fmt::to_string(*value)}; },
      [](std::size_t* value) { return Parameter{"int", fmt::to_string(*value), "arguments.to_count('{0}', {0})"}; },
      [](std::optional<std::size_t>*) { return Parameter{"int | None", "None", "arguments.to_count('{0}', {0})"}; },
      [](std::optional<double>*) { return Parameter{"float | None", "None"}; },
      [](std::string*) { return Parameter{"str | None", "None", "{} or ''"}; },
      [&](std::filesystem::path*) { return path; },
      [&](SharedWeights) { return path; },
      [](std::vector<std::string>*) { return Parameter{"str | Iterable[str]", "()", "arguments.to_words({})"}; },
      [](std::vector<ImageSource>*) { return Parameter{"Images", "()", "arguments.to_images({})"}; },
      [&](ModelSource*) {
        return option.is_required ? Parameter{"Model", "", "arguments.to_model({})"}
                                  : Parameter{"Model | None", "None", "'' if {0} is None else arguments.to_model({0})"};
      },
      [](std::vector<ModelSource>*) { return Parameter{"Model | Iterable[Model]", "", "arguments.to_models({})"}; },
      [](std::optional<Size>*) { return Parameter{"Size | None", "None", "arguments.to_size({})"}; },
      [](std::function<void(const Progress&)>*) { return Parameter{"Progress | None", "None"}; },
      [](const Choice& choice) {
        const std::string converted = fmt::format("arguments.to_choice('{{0}}', {}, {{0}})", choice.words);
        const char* numbers = std::isdigit(choice.words.front().front()) != 0 ? " | float" : "";
        return choice.usual.empty()
                   ? Parameter{fmt::format("Literal{}{} | None", choice.words, numbers), "None", converted}
                   : Parameter{fmt::format("Literal{}", choice.words), fmt::format("{:?}", choice.usual), converted};
      },
      [](Channels) { return Parameter{"Channels", "()", "arguments.to_floats({})"}; },
      [](ClassNames) { return Parameter{"Names", "()", "arguments.to_names({})"}; },
      [](Inputs) { return Parameter{"Inputs | None", "None", "to_inputs({})"}; },
      [](ChannelOrder) { return Parameter{"bool | None", "None", "arguments.to_bgr({})"}; },
  };
  return std::visit(describe, option.field);
}

/// The option's help, with the other flags that it names as their keywords.
std::string help_for(const Option& option, const Options& all) {
  std::string help = option.help;
  for (const Option& other : all) {
    if (other.flag.starts_with("--"))
      help = std::regex_replace(help, std::regex(other.flag + R"((?![-\w]))"), "`" + other.python_name() + "`");
  }
  return help;
}

/// The pieces of a function that takes these options.
struct Signature {
  std::string parameters;
  std::string helps;
  std::string arguments;
};

template <typename Given>
Signature signature_for() {
  Given defaults;
  const Options all = options_of(defaults);
  std::string positionals;
  std::string keywords;
  std::string helps;
  std::string arguments;
  for (const Option& option : all) {
    const std::string name = option.python_name();
    const auto [type, usual, converted] = parameter_for(option);
    (option.is_positional() || option.is_positional_in_python ? positionals : keywords) +=
        fmt::format("    {}: {}{}{},\n", name, type, usual.empty() ? "" : " = ", usual);
    helps += fmt::format("        {}: {}.\n", name, help_for(option, all));
    arguments += fmt::format("        '{}': {},\n", name, fmt::format(fmt::runtime(converted), name));
  }
  return {positionals + "    *,\n" + keywords, helps, arguments};
}

/// The base of `Detector`, whose other methods need no options.
std::string opened_detector() {
  const auto [parameters, helps, arguments] = signature_for<DetectorOptions>();
  const auto indented = [](const std::string& lines) { return std::regex_replace(lines, std::regex(".+"), "    $&"); };
  return fmt::format(R"(

class OpenedDetector:
    def __init__(
        self,
{}    ) -> None:
        """Loads the model.

        Args:
{}        """
        self._core = _core.Detector({{
{}        }})
)",
                     indented(parameters), indented(helps), indented(arguments));
}

template <typename Result, typename Given>
std::string function_for(const Verb& verb, Result (* /*function*/)(const Given&)) {
  const auto [parameters, helps, arguments] = signature_for<Given>();
  return fmt::format(R"(

def {0}(
{1}) -> {2}:
    """{3}.

    {4}

    Args:
{5}    """
    return {2}(*_notebook.run('{0}', {{
{6}    }}))
)",
                     verb.name, parameters, verb.model_result.empty() ? "Result" : verb.model_result, verb.summary,
                     verb.python_notes, helps, arguments);
}

}  // namespace
}  // namespace detquant::options

int main(int argc, char** argv) {
  using namespace detquant::options;
  if (argc != 2) return 2;
  std::string text(preface);
  for_each_verb([&](const Verb& verb, auto function) { text += function_for(verb, function); });
  fmt::output_file(argv[1]).print("{}{}", text, opened_detector());
}
