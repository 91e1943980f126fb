#include "core/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

extern char** environ;

namespace detquant {

int start_process(pid_t& process, const std::vector<std::string>& words, const std::filesystem::path& log, int channel,
                  bool reads_ours) {
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  if (channel >= 0) {
    if (!reads_ours) posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, channel >= 0 ? channel : STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  if (channel >= 0) posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawnp(&process, pointers.front(), &actions, &settings, const_cast<char**>(pointers.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&settings);
  return error;
}

bool ends_well(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace detquant
