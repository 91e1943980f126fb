#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace detquant {

/// Starts the program that the first word names, with no shell. Its standard error goes to `log`, since an unread pipe
/// could block it. Its standard input and output are `channel`, or with none, nothing and the log. Returns 0 or an
/// errno. One with a channel ends when that does, so it is kept from the terminal's Ctrl-C and can finish its file.
/// `reads_ours` leaves it our own standard input.
int start_process(pid_t& process, const std::vector<std::string>& words, const std::filesystem::path& log,
                  int channel = -1, bool reads_ours = false);

/// Waits for it.
bool ends_well(pid_t process);

}  // namespace detquant
