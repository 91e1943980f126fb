#pragma once

#include <string>
#include <string_view>

namespace detquant {

/// Where a runtime's shared library comes from.
struct LibrarySource {
  std::string_view title;        ///< What messages call the runtime.
  const char* variable;          ///< Of the environment. It names the file, and wins if it is set.
  std::string_view folder;       ///< Its place under site-packages.
  std::string_view stem;         ///< The file's name up to its first dot.
  std::string_view requirement;  ///< What to give pip.
};

/// A runtime's shared library, open for the life of the process.
class Library {
 public:
  /// The variable's file, else the library of a wheel installed beside us, else whatever the system has.
  explicit Library(const LibrarySource& source);

  const std::string& path() const { return path_; }

  /// Converts to a pointer to any function.
  struct Symbol {
    void* address;

    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  /// Fails if the library lacks it.
  Symbol operator[](const char* name) const;

 private:
  LibrarySource source_;
  std::string path_;
  void* handle_;
};

}  // namespace detquant
