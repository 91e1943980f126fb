#pragma once

#include <CLI/CLI.hpp>

#include "options/option.hpp"

namespace detquant::cli {

/// Adds the flags that fill these options. Their fields must outlive the parse.
void add_flags(CLI::App& verb, const options::Options& all);

}  // namespace detquant::cli
