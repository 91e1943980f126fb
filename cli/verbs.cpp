#include "verbs.hpp"

#include <fmt/format.h>

#include <memory>
#include <regex>
#include <string>

#include "flags.hpp"
#include "interrupt.hpp"
#include "options/verbs.hpp"

namespace detquant::cli {
namespace {

/// CONVERTED may be left out, which CLI11's positionals cannot say.
void store_compared(std::vector<std::string> paths, CompareOptions& options) {
  if (paths.empty()) return;
  const bool has_data = paths.size() > 1 || std::ranges::any_of(options.description.inputs, [](const auto& input) {
                          return !input.second.data.empty();
                        });
  const bool names_model =
      std::regex_match(paths.front(), std::regex(R"(.*\.(onnx|tflite|cfg|json|npz|npy))", std::regex::icase));
  if (names_model || (!options.as_precision && options.save_inputs.empty() && has_data)) {
    options.converted.path = paths.front();
    paths.erase(paths.begin());
  }
  for (const std::string& path : paths) options.images.emplace_back(std::filesystem::path(path));
}

/// Opens with the examples.
class VerbHelp : public CLI::Formatter {
 public:
  explicit VerbHelp(options::Verb verb) : verb_(std::move(verb)) {}

  std::string make_description(const CLI::App* /*app*/) const override { return {}; }

  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return fmt::format("{}.\n\nExamples:\n  detquant {} {}\n  detquant {} {}\n", verb_.summary, verb_.name,
                       verb_.examples[0], verb_.name, verb_.examples[1]) +
           CLI::Formatter::make_help(app, std::move(name), mode);
  }

 private:
  options::Verb verb_;
};

void add_console_flags(CLI::App& verb, Console& console) {
  verb.add_flag("--json", console.style.json, "Print one JSON object instead of the summary")->group("Running");
  verb.add_flag("-q,--quiet", console.style.quiet, "Drop progress and the summary, but not warnings")->group("Running");
}

template <typename Result>
void finish(const Result& result, Console& console) {
  // Standard output then holds the script alone, so that it can go to a file.
  if constexpr (std::is_same_v<Result, InspectResult>) {
    if (result.code && !console.style.json) {
      console.write(*result.code);
      console.style.quiet = true;
    }
  }
  console.print(result);
  if constexpr (requires { result.passed; }) {
    if (!result.passed) throw CLI::RuntimeError(exit_check_failed);
  }
}

template <typename Result, typename Options>
void add_verb(CLI::App& verb, Result (*function)(const Options&), Console& console) {
  const auto given = std::make_shared<Options>();
  const auto paths = std::make_shared<std::vector<std::string>>();
  given->run.on_progress = [&console](const Progress& progress) { console.show(progress); };
  add_flags(verb, options::options_of(*given));
  add_console_flags(verb, console);
  if constexpr (std::is_same_v<Options, CompareOptions>) {
    verb.add_option("CONVERTED_AND_IMAGES", *paths,
                    "A model, a dump or COCO results, left out with --as or --save-inputs; then the images")
        ->type_name("PATH");
  }
  verb.callback([=, &console] {
    if constexpr (std::is_same_v<Options, CompareOptions>) store_compared(*paths, *given);
    if constexpr (std::is_same_v<Options, DetectOptions>)
      given->keep_results = console.style.json && given->output.empty();
    const DeferredInterrupt interrupt(given->run);
    const Result result = function(*given);
    // Ctrl-C is how a live run is meant to end.
    if constexpr (std::is_same_v<Result, DetectResult>) {
      if (result.dropped) DeferredInterrupt::dismiss();
    }
    finish(result, console);
  });
}

}  // namespace

void add_verbs(CLI::App& app, Console& console) {
  options::for_each_verb([&](const options::Verb& verb, auto function) {
    add_verb(*app.add_subcommand(verb.name, verb.summary)->formatter(std::make_shared<VerbHelp>(verb)), function,
             console);
  });
}

}  // namespace detquant::cli
