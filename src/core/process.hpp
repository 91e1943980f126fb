#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace detquant {

/// Starts the program that the first word names, with no shell. Its standard error goes to `log`, since an unread pipe
/// could block it. Its standard input and output are `channel`, or with none, nothing and the log. Returns 0 or an
/// errno.
int start_process(pid_t& process, const std::vector<std::string>& words, const std::filesystem::path& log,
                  int channel = -1);

/// Waits for it.
bool ends_well(pid_t process);

}  // namespace detquant
