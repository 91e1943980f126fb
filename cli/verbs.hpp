#pragma once

#include <CLI/CLI.hpp>

#include "console.hpp"

namespace detquant::cli {

inline constexpr int exit_check_failed = 1;
inline constexpr int exit_bad_input = 2;

/// Adds the verbs as subcommands, each of which runs once its arguments are parsed.
void add_verbs(CLI::App& app, Console& console);

}  // namespace detquant::cli
