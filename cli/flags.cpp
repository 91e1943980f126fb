#include "flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <regex>
#include <string>

#include "channel_values.hpp"

namespace detquant::cli {
namespace {

Size parse_size(const std::string& text) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"((\d{1,9})(?:x(\d{1,9}))?)"))) {
    throw CLI::ValidationError("--size", "expected N or WIDTHxHEIGHT, not " + text);
  }
  return {.width = std::stoi(parts[1]), .height = std::stoi(parts[parts[2].matched ? 2 : 1])};
}

using InputStore = std::function<void(InputSource&, const std::string& value)>;

/// A flag of the form NAME=VALUE, once for each input. `store_plain`, if there is one, takes a value with no name.
CLI::Option* add_input_flag(CLI::App& verb, const std::string& flag, DescriptionOptions& description,
                            const InputStore& store, const std::function<void(const std::string&)>& store_plain = {}) {
  const auto each = [flag, store, store_plain, &description](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos && store_plain) return store_plain(text);
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
      throw CLI::ValidationError("expected NAME=VALUE, not " + text);
    store(description.inputs[text.substr(0, equals)], text.substr(equals + 1));
  };
  return verb.add_option(flag)->each(each)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option* add_channel_flag(CLI::App& verb, const std::string& flag, std::vector<float>& values,
                              std::vector<float> InputSource::* member, DescriptionOptions& description) {
  const auto store = [member](InputSource& input, const std::string& text) {
    input.*member = parse_numbers(text).value_or(std::vector<float>{});
    if ((input.*member).empty()) throw CLI::ValidationError("expected numbers after the =, not " + text);
  };
  const auto store_plain = [&values](const std::string& text) {
    if (!values.empty()) throw CLI::ValidationError("it is given twice; for one input of several, write NAME=V");
    values = parse_numbers(text).value_or(std::vector<float>{});
    if (values.size() != 1 && values.size() != 3)
      throw CLI::ValidationError("expected one number or three, not " + text);
  };
  return add_input_flag(verb, flag, description, store, store_plain)->type_name("[NAME=]V[,V...]");
}

template <typename Number>
InputStore number_into(std::optional<Number> InputSource::* member) {
  return [member](InputSource& input, const std::string& text) {
    if (!CLI::detail::lexical_cast(text, (input.*member).emplace()))
      throw CLI::ValidationError(
          (std::is_integral_v<Number> ? "expected a whole number, not " : "expected a number, not ") + text);
  };
}

/// A word with no comma is a file if one is there, or if it looks like a file's name.
void store_names(const std::string& text, DescriptionOptions& description) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(text, ignored) || std::regex_match(text, std::regex(R"([^,]*\.[A-Za-z]+)"))) {
    description.names_file = text;
    return;
  }
  for (std::string name : CLI::detail::split(text, ',')) description.names.push_back(CLI::detail::trim(name));
}

/// Numbers are a constant, unless a file or a folder has that name.
void store_source(InputSource& input, std::string text) {
  std::error_code ignored;
  const std::optional<std::vector<float>> numbers = parse_numbers(text);
  if (numbers && !numbers->empty() && !std::filesystem::exists(text, ignored)) {
    input.constant.assign(numbers->begin(), numbers->end());
    return;
  }
  // Most shells leave a ~ after an = as it is.
  const char* home = std::getenv("HOME");
  if (home != nullptr && text.starts_with("~/")) text.replace(0, 1, home);
  input.data.emplace_back(std::filesystem::path(text));
}

/// Returns the first of the four.
CLI::Option* add_input_flags(CLI::App& verb, const options::Option& option, DescriptionOptions& description) {
  CLI::Option* source = add_input_flag(verb, option.flag, description, store_source);
  const auto add = [&](const char* flag, const InputStore& store, const char* value, const char* help) {
    add_input_flag(verb, flag, description, store)->description(help)->type_name(value)->group(option.group);
  };
  add("--scale", number_into(&InputSource::scale), "NAME=V",
      "For an input's integer arrays, which stand for (value - zero point) * scale");
  add("--zero-point", number_into(&InputSource::zero_point), "NAME=N", "For the same; by default 0");
  add(
      "--made-by", [](InputSource& input, const std::string& file) { input.made_by = file; }, "NAME=MODEL",
      "In place of those two: the quantized model that made the arrays");
  return source;
}

CLI::Option* add_flag(CLI::App& verb, const options::Option& option) {
  using namespace options;
  using Words = std::vector<std::string>;
  const std::string& flag = option.flag;
  const auto with_word = [&](const char* value, const std::function<void(const std::string&)>& store) {
    return verb.add_option_function<std::string>(flag, store)->type_name(value);
  };
  const auto with_paths = [&](auto* sources, auto source_of) {
    return verb
        .add_option_function<Words>(
            flag, [=](const Words& paths) { std::ranges::transform(paths, std::back_inserter(*sources), source_of); })
        ->type_name("FILE");
  };
  const Overloads add{
      [&](bool* value) { return verb.add_flag(flag, *value); },
      [&](std::filesystem::path* path) { return verb.add_option(flag, *path)->type_name("FILE"); },
      [&](ModelSource* model) { return verb.add_option(flag, model->path)->type_name("FILE"); },
      [&](std::vector<ModelSource>* models) {
        return with_paths(models, [](const std::string& path) { return ModelSource{path}; });
      },
      [&](std::vector<ImageSource>* images) {
        return with_paths(images, [](const std::string& path) { return std::filesystem::path(path); });
      },
      [&](std::optional<Size>* size) {
        return with_word("N|WIDTHxHEIGHT", [size](const std::string& text) { *size = parse_size(text); });
      },
      [&](std::function<void(const Progress&)>*) -> CLI::Option* { throw std::logic_error("a callback has no flag"); },
      [&](const Choice& choice) {
        const auto store = [choice](const std::string& word) {
          choice.set(std::ranges::find(choice.words, word) - choice.words.begin());
        };
        return verb.add_option(flag)->check(CLI::IsMember(choice.words))->each(store)->default_str(choice.usual);
      },
      [&](Channels channels) {
        return add_channel_flag(verb, flag, *channels.values, channels.of_input, *channels.description);
      },
      [&](ClassNames names) {
        return with_word("FILE|LIST", [names](const std::string& text) { store_names(text, *names.description); });
      },
      [&](Inputs inputs) { return add_input_flags(verb, option, *inputs.description); },
      [&](ChannelOrder order) {
        CLI::Option* bgr = verb.add_flag_callback(flag, [order] { *order.bgr = true; });
        return bgr->excludes(verb.add_flag_callback(
                                     "--rgb", [order] { *order.bgr = false; }, "The model takes red, green, blue")
                                 ->group(option.group));
      },
      // Callbacks run in the order of their options, so the models are there by now.
      [&](SharedWeights weights) {
        return with_word("FILE", [weights](const std::string& file) { share_weights(*weights.models, file); });
      },
      [&]<typename Value>(Value* value) {
        CLI::Option* added = verb.add_option(flag, *value);
        return std::is_arithmetic_v<Value> ? added->capture_default_str() : added;
      },
  };
  return std::visit(add, option.field);
}

}  // namespace

void add_flags(CLI::App& verb, const options::Options& all) {
  // In --help the common flags come first, and then each group where its last flag stands.
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; const options::Option& option : all) places[option.group] = ++place;
  places[""] = 0;
  options::Options ordered = all;
  std::ranges::stable_sort(ordered, {}, [&](const options::Option& option) { return places.at(option.group); });
  for (const options::Option& option : ordered) {
    if (option.flag.empty()) continue;
    CLI::Option* flag = add_flag(verb, option)->description(option.help)->required(option.is_required);
    if (!option.value.empty()) flag->type_name(option.value);
    if (!option.group.empty()) flag->group(option.group);
    if (!option.needs.empty()) flag->needs(option.needs);
    if (option.splits_at_commas) flag->delimiter(',');
  }
}

}  // namespace detquant::cli
