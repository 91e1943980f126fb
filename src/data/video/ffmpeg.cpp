#include "data/video/ffmpeg.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/process.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

constexpr const char* log_name = "errors";

}  // namespace

Ffmpeg::Ffmpeg(const Arguments& arguments, const fs::path& video, Role role) {
  // One at a time, or another ffmpeg could inherit this one's end and keep it open.
  static std::mutex starting;
  const std::scoped_lock lock(starting);
  // Unlike a plain pipe, a socket pair can be written to without a SIGPIPE, which would end the caller's program.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    fail("{}: cannot run ffmpeg: {}", video.string(), std::generic_category().message(errno));
  }
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  channel_.reset(fdopen(ends[0], "r"));
  const fs::path log = scratch_.path() / log_name;
  const char* chosen = std::getenv("DETQUANT_FFMPEG");
  const bool is_chosen = role != Role::plays && chosen != nullptr && *chosen != '\0';
  Arguments words{is_chosen ? chosen : "ffmpeg", "-nostdin", "-loglevel", "error"};
  if (role == Role::plays) words = {"ffplay", "-loglevel", "error"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const int error = start_process(process_, words, log, ends[1], role == Role::reads_our_input);
  close(ends[1]);
  if (error == 0) return;
  if (role == Role::plays) fail("--show needs ffplay on PATH. It comes with ffmpeg, as in: apt install ffmpeg");
  if (is_chosen) {
    fail("{}: cannot run {}, which $DETQUANT_FFMPEG names: {}", video.string(), chosen,
         std::generic_category().message(error));
  }
  fail("{}: video needs ffmpeg: put it on PATH, or run: pip install imageio-ffmpeg", video.string());
}

Ffmpeg::~Ffmpeg() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  ends_well(process_);
}

bool Ffmpeg::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(fileno(channel_.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return true;
}

void Ffmpeg::abort() const {
  if (process_ != 0) kill(process_, SIGKILL);
}

bool Ffmpeg::has_ended(std::chrono::milliseconds wait) const {
  pollfd channel{fileno(channel_.get()), POLLIN};
  return poll(&channel, 1, static_cast<int>(wait.count())) > 0;
}

void Ffmpeg::end_input() const { shutdown(fileno(channel_.get()), SHUT_WR); }

bool Ffmpeg::finish() {
  shutdown(fileno(channel_.get()), SHUT_RDWR);
  return ends_well(std::exchange(process_, 0));
}

std::string Ffmpeg::complaint() const {
  const std::string log = read_file(scratch_.path() / log_name);
  std::string line = log.substr(0, log.find('\n'));
  // Without the likes of "[h264 @ 0x55d0c0] ".
  while (line.starts_with('[') && line.find("] ") != std::string::npos) line.erase(0, line.find("] ") + 2);
  return line;
}

std::string Ffmpeg::file_argument(const fs::path& path) { return fmt::format("file:{}", fs::absolute(path).string()); }

}  // namespace detquant
