#include "core/scratch_file.hpp"

#include <unistd.h>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {

ScratchFile::ScratchFile() {
  const ScratchFolder folder;
  folder_ = folder.path().parent_path().string();
  file_.reset(std::fopen((folder.path() / "blocks").c_str(), "w+be"));
  if (!file_) fail("{}: cannot make a temporary file there; TMPDIR chooses another folder", folder_);
}

ScratchFile::Block ScratchFile::reserve(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  const auto fitting = free_.lower_bound(size);
  if (fitting == free_.end()) return {(end_ += size) - size, size};
  const Block block{fitting->second, fitting->first};
  free_.erase(fitting);
  return block;
}

ScratchFile::Block ScratchFile::write(std::span<const std::byte> bytes) {
  const Block block = reserve(bytes.size());
  if (pwrite(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(block.offset)) != std::ssize(bytes))
    fail("{}: cannot write a temporary file; is the disk full? TMPDIR chooses another folder", folder_);
  return block;
}

void ScratchFile::read(Block block, std::span<std::byte> bytes) const {
  if (pread(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(block.offset)) != std::ssize(bytes))
    fail("{}: cannot read a temporary file", folder_);
}

void ScratchFile::release(Block block) {
  const std::scoped_lock lock(mutex_);
  free_.emplace(block.room, block.offset);
}

}  // namespace detquant
