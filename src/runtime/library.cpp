#include "runtime/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/fail.hpp"

namespace detquant {
namespace {

std::string locate(const LibrarySource& source) {
  if (const char* chosen = std::getenv(source.variable)) return chosen;
  const std::string prefix = fmt::format("{}.", source.stem);
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&locate), &self);
  for (auto folder = std::filesystem::weakly_canonical(self.dli_fname); folder.has_relative_path();
       folder = folder.parent_path()) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder / source.folder, absent)) {
      if (entry.path().filename().string().starts_with(prefix)) return entry.path().string();
    }
  }
#ifdef __APPLE__
  return prefix + "dylib";
#else
  return prefix + "so";
#endif
}

}  // namespace

Library::Library(const LibrarySource& source)
    : source_(source), path_(locate(source)), handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_) return;
  fail("cannot load {} ({}). Run `pip install {}`, or set {} to its library", source.title, dlerror(),
       source.requirement, source.variable);
}

Library::Symbol Library::operator[](const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address) fail("{}: this is not {}'s library, or not a version that has {}", path_, source_.title, name);
  return {address};
}

}  // namespace detquant
