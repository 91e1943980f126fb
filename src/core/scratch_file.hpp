#pragma once

#include <cstddef>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

namespace detquant {

/// Blocks of bytes in one temporary file, which has no name and so goes however the program ends. A file for each
/// block would take longer to make and remove than to fill. Several threads may use it at once.
class ScratchFile {
 public:
  struct Block {
    std::size_t offset = 0;
    std::size_t room = 0;
  };

  ScratchFile();

  Block write(std::span<const std::byte> bytes);
  void read(Block block, std::span<std::byte> bytes) const;
  /// Lets a later block take its place.
  void release(Block block);

 private:
  Block reserve(std::size_t size);

  std::string folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::mutex mutex_;
  std::multimap<std::size_t, std::size_t> free_;  ///< Offsets, by their room.
  std::size_t end_ = 0;
};

}  // namespace detquant
