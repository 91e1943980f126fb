#include "runtime/captured_errors.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <mutex>
#include <sstream>

namespace detquant {

std::string capture_tflite_errors(const std::function<void()>& work) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::unique_ptr<FILE, int (*)(FILE*)> held(std::tmpfile(), std::fclose);
  const int original = held ? dup(STDERR_FILENO) : -1;
  if (original >= 0) dup2(fileno(held.get()), STDERR_FILENO);
  work();
  if (original < 0) return {};
  dup2(original, STDERR_FILENO);
  close(original);

  std::string text(static_cast<std::size_t>(std::max<off_t>(0, lseek(fileno(held.get()), 0, SEEK_END))), '\0');
  if (pread(fileno(held.get()), text.data(), text.size(), 0) != std::ssize(text)) return {};
  constexpr std::string_view error = "ERROR: ";  // TFLite starts each line with its severity.
  std::string errors;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(error)) {
      errors += (errors.empty() ? "" : " ") + line.substr(error.size());
    } else if (!line.empty() && !line.starts_with("INFO: ") && !line.starts_with("WARNING: ")) {
      std::fputs((lines.eof() ? line : line + '\n').c_str(), stderr);
    }
  }
  return errors;
}

}  // namespace detquant
