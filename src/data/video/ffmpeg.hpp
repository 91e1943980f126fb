#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace detquant {

/// One run of ffmpeg, whose standard input and output are joined to us. It is killed if it is dropped unfinished.
class Ffmpeg {
 public:
  using Arguments = std::vector<std::string>;

  enum class Role {
    converts,
    reads_our_input,  ///< Our standard input is its own.
    plays,            ///< It is ffplay.
  };

  /// `video` is for messages.
  Ffmpeg(const Arguments& arguments, const std::filesystem::path& video, Role role = Role::converts);
  ~Ffmpeg();
  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;

  std::FILE* output() const { return channel_.get(); }
  /// False if ffmpeg no longer reads.
  bool write(std::string_view bytes) const;

  void end_input() const;
  /// Ends its input and waits for it. False if it failed.
  bool finish();
  /// Kills it, which ends a read that another thread waits in.
  void abort() const;
  /// Whether it has closed its end, after waiting up to this long for that.
  bool has_ended(std::chrono::milliseconds wait) const;
  /// The first error that it printed, if any. It recovers from some errors, and then still succeeds.
  std::string complaint() const;

  /// A path as an argument that cannot be taken for an option or for another protocol.
  static std::string file_argument(const std::filesystem::path& path);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  ScratchFolder scratch_;
  std::unique_ptr<std::FILE, Close> channel_;
  pid_t process_ = 0;
};

}  // namespace detquant
