#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace detquant {

/// The .npy and .npz files that a path stands for. Empty if it stands for images, or for nothing.
std::vector<std::filesystem::path> array_files(const std::filesystem::path& source);

/// One sample of an input.
struct SampleShape {
  std::string input;
  Shape shape;  ///< Negative where any size will do.
  bool channels_last = false;
};

/// The samples that some arrays hold, each of which is one sample or a stack. Maps may come in either layout.
/// With several files only the one in use is in memory.
class ArraySamples {
 public:
  /// They fail, and say what was expected, if an array does not fit.
  ArraySamples(const std::vector<std::filesystem::path>& files, SampleShape wanted);
  ArraySamples(const std::string& npy, SampleShape wanted);

  std::size_t size() const { return places_.size(); }
  DType dtype() const { return dtype_; }
  /// What messages call the first array.
  const std::string& label() const { return label_; }

  /// In the wanted layout.
  Tensor at(std::size_t sample) const;

 private:
  struct Place {
    std::size_t file = 0;
    std::size_t array = 0;
    std::size_t row = 0;
  };

  void add(const std::vector<Tensor>& arrays, std::size_t file, const std::string& label);

  std::vector<std::filesystem::path> files_;
  SampleShape wanted_;
  std::vector<Place> places_;
  std::vector<Tensor> loaded_;  ///< Empty if there are several files.
  DType dtype_ = DType::undefined;
  std::string label_;
};

}  // namespace detquant
