#pragma once

#include <gmock/gmock.h>

#include "core/files.hpp"
#include "data/image_files.hpp"
#include "data/sources/image_set.hpp"

namespace detquant::fixtures {

/// The message of the Error that the call throws.
template <typename Call>
std::string refusal_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no refusal";
}

class InFolder : public testing::Test {
 protected:
  using Names = std::vector<std::string>;

  std::filesystem::path at(const std::string& name) const { return folder_.path() / name; }

  std::filesystem::path put(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(at(name).parent_path());
    write_file(at(name), content);
    return at(name);
  }

  /// Black, and 40x20.
  void put_images(const Names& names) const {
    for (const std::string& name : names) put(name, encode(Png{.width = 40, .height = 20}));
  }

  Names names_of(const ImageSet& images) const {
    Names names;
    for (const ImageRef& image : images) names.push_back(std::get<0>(image).lexically_relative(folder_.path()));
    return names;
  }

  ImageSet images_in(const std::vector<ImageSource>& sources, const ImageNeed& need = {}) {
    return find_images(sources, need, warnings);
  }

  Workers workers;
  Warnings warnings;

 private:
  ScratchFolder folder_;
};

}  // namespace detquant::fixtures
