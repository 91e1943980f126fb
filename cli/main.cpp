#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <exception>
#include <span>
#include <string>

#include "channel_values.hpp"
#include "console.hpp"
#include "verbs.hpp"

namespace detquant::cli {
namespace {

/// CLI11 checks for a missing verb before it checks for a stray word, so it would not name a misspelt one.
std::string missing_verb(const CLI::App& app) {
  const auto words = app.remaining();
  std::string message = words.empty() ? "expected a verb:" : "'" + words.front() + "' is not a verb; there are:";
  for (const CLI::App* verb : app.get_subcommands({})) message.append(" ").append(verb->get_name());
  return message;
}

int run(std::span<char* const> arguments, Console& console) {
  CLI::App app("Quantizes object detectors, and checks that they still work.", "detquant");
  app.set_version_flag("--version", "detquant " DETQUANT_VERSION);
  app.footer("Exit status: 0 done; 1 written, but the check failed; 2 bad usage or input, and nothing written.");
  app.require_subcommand(1);
  add_verbs(app, console);
  // After the verbs, which would inherit it.
  app.usage(
      "Examples:\n  detquant quantize yolov8n.onnx photos/\n  detquant compare yolov8n.onnx other-tool.int8.onnx "
      "photos/\n\nEach verb has its own --help.");

  auto stack = join_channel_values(arguments);
  std::ranges::reverse(stack);
  try {
    app.parse(stack);
    return 0;
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::ParseError& error) {
    const auto verbs = app.get_subcommands();
    console.alert("error", verbs.empty() ? missing_verb(app)
                                         : error.what() + ("; see detquant " + verbs.front()->get_name() + " --help"));
    return exit_bad_input;
  }
}

}  // namespace
}  // namespace detquant::cli

int main(int argc, char** argv) {
  detquant::cli::Console console;
  // A limit on the size of files then fails the write, as a full disk does, and the drafts are removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return detquant::cli::run(std::span(argv, argc).subspan(1), console);
  } catch (const std::exception& error) {
    console.alert("error", error.what());
    return console.has_written_files() ? detquant::cli::exit_check_failed : detquant::cli::exit_bad_input;
  }
}
