#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "detquant/error.hpp"

namespace detquant {

/// What went wrong but did not stop the work, in sentences for the user.
using Warnings = std::vector<std::string>;

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace detquant
