#pragma once

#include <string>

namespace detquant {

/// One word of a shell command, whatever the text holds.
std::string shell_word(const std::string& text);

}  // namespace detquant
