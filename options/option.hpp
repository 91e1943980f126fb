#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "detquant/detquant.hpp"

// The command's flags, its --help, and the Python package's keywords with their types and docstrings are all made from
// the declarations in verbs.cpp. Only an option's form is checked on the way: the library checks its value.
namespace detquant::options {

/// One of a few words.
struct Choice {
  std::vector<std::string> words;
  std::function<void(std::size_t index)> set;
  std::string usual;  ///< Empty if the default is none of them.
};

/// One number or three for the image. The command also takes them for one input of several, as NAME=V.
struct Channels {
  std::vector<float>* values;
  std::vector<float> InputSource::* of_input;
  DescriptionOptions* description;
};

/// The classes, as a list or as a file.
struct ClassNames {
  DescriptionOptions* description;
};

/// What each input is fed. The command has a flag for each part of that.
struct Inputs {
  DescriptionOptions* description;
};

/// Blue first, red first, or not said.
struct ChannelOrder {
  std::optional<bool>* bgr;
};

/// One weights file for all Darknet models among these. It must come after them.
struct SharedWeights {
  std::vector<ModelSource>* models;
};

/// Where an option's value goes. Its type decides how the option is read, and what is there is the default.
using Field =
    std::variant<bool*, int*, std::size_t*, float*, std::optional<std::size_t>*, std::optional<double>*, std::string*,
                 std::filesystem::path*, std::vector<std::string>*, std::vector<ImageSource>*, ModelSource*,
                 std::vector<ModelSource>*, std::optional<Size>*, std::function<void(const Progress&)>*, Choice,
                 Channels, ClassNames, Inputs, ChannelOrder, SharedWeights>;

struct Option {
  std::string flag;  ///< Such as "-o,--output", or "MODEL" for a positional. Empty if only Python has it.
  Field field;
  std::string help;
  std::string value;                     ///< What --help calls its value, if the type does not say.
  std::string keyword;                   ///< In Python, if that is not the flag's last word.
  bool is_positional_in_python = false;  ///< As those of the command always are.
  bool is_required = false;              ///< By the command.
  bool splits_at_commas = false;
  std::string needs;  ///< A flag that it has no meaning without.
  std::string group;  ///< Its heading in --help.

  bool is_positional() const { return !flag.empty() && !flag.starts_with('-'); }
  std::string python_name() const;
};

using Options = std::vector<Option>;

/// Visits a variant with one lambda for each kind.
template <typename... Lambdas>
struct Overloads : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloads(Lambdas...) -> Overloads<Lambdas...>;

}  // namespace detquant::options
