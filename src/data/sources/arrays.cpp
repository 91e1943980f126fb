#include "data/sources/arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "data/images/encode.hpp"
#include "data/sources/find_files.hpp"
#include "data/sources/folder.hpp"
#include "data/sources/glob.hpp"
#include "data/text.hpp"
#include "formats/numpy.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

bool names_array(const fs::path& file) { return extension_of(file) == ".npy" || extension_of(file) == ".npz"; }

/// Of an archive: the array that has the input's name, else the only one, else all that NumPy numbered by itself.
std::vector<Tensor> arrays_for(const std::string& input, const fs::path& file) {
  if (extension_of(file) == ".npy") return {read_npy(read_file(file), file.string())};
  std::vector<Tensor> arrays;
  Names names;
  for (const auto& [name, array] : read_npz(read_file(file), file.string())) {
    if (name == input) return {array};
    arrays.push_back(array);
    names.push_back(name);
  }
  const auto is_numbered = [](const std::string& name) { return name.starts_with("arr_"); };
  if (names.size() > 1 && !std::ranges::all_of(names, is_numbered))
    fail("{}: it has no array named '{}', but several others: {}", file.string(), input, first_few(names));
  return arrays;
}

struct Stacking {
  std::int64_t samples = 1;
  Shape shape;  ///< Of each, as it is stored.
  bool other_layout = false;
};

Shape in_other_layout(const SampleShape& wanted) {
  return permuted(wanted.shape, wanted.channels_last ? to_channels_first : to_channels_last);
}

std::optional<Stacking> stacking_as(const Shape& array, const Shape& sample) {
  std::vector<Stacking> readings{{1, array}, {1, array}};
  readings[1].shape.insert(readings[1].shape.begin(), 1);
  if (!array.empty()) {
    readings.push_back({array[0], array});
    readings.back().shape[0] = 1;
    readings.push_back({array[0], {array.begin() + 1, array.end()}});
  }
  const auto fits = [](std::int64_t size, std::int64_t wanted) { return wanted < 0 || size == wanted; };
  for (const Stacking& reading : readings) {
    if (std::ranges::equal(reading.shape, sample, fits)) return reading;
  }
  return std::nullopt;
}

std::string as_expected(const Shape& sample) {
  Names sizes;
  for (const std::int64_t size : sample) sizes.push_back(size < 0 ? "any" : std::to_string(size));
  if (!sample.empty() && sample[0] == 1) sizes.erase(sizes.begin());
  sizes.insert(sizes.begin(), "N");
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

Stacking stacking_of(const Tensor& array, const SampleShape& wanted, const std::string& label) {
  if (const auto stacking = stacking_as(array.shape(), wanted.shape)) return *stacking;
  const bool is_map = wanted.shape.size() == 4;
  if (const auto stacking = is_map ? stacking_as(array.shape(), in_other_layout(wanted)) : std::nullopt)
    return {stacking->samples, stacking->shape, true};
  fail("{}: for N samples of the input '{}' we expected the shape {}{}, but it has {}", label, wanted.input,
       as_expected(wanted.shape), is_map ? " or " + as_expected(in_other_layout(wanted)) : "", array.shape());
}

}  // namespace

std::vector<fs::path> array_files(const fs::path& source) {
  std::error_code missing;
  if (names_array(source) && !is_glob(source)) return {source};
  std::vector<fs::path> files = is_glob(source)                     ? expand_glob(source)
                                : fs::is_directory(source, missing) ? files_under(source)
                                                                    : std::vector<fs::path>{};
  // Trainers cache each image as an array beside it.
  if (std::ranges::any_of(files, has_image_extension)) return {};
  std::erase_if(files, std::not_fn(names_array));
  sort_in_counting_order(files);
  return files;
}

ArraySamples::ArraySamples(const std::vector<fs::path>& files, SampleShape wanted)
    : files_(files), wanted_(std::move(wanted)), label_(files.at(0).string()) {
  for (std::size_t file = 0; file < files.size(); ++file) {
    const std::vector<Tensor> arrays = arrays_for(wanted_.input, files[file]);
    add(arrays, file, files[file].string());
    if (files.size() == 1) loaded_ = arrays;
  }
}

ArraySamples::ArraySamples(const std::string& npy, SampleShape wanted)
    : wanted_(std::move(wanted)), label_("the array in memory") {
  loaded_ = {read_npy(npy, label_)};
  add(loaded_, 0, label_);
}

void ArraySamples::add(const std::vector<Tensor>& arrays, std::size_t file, const std::string& label) {
  if (arrays.empty()) fail("{}: it holds no array", label);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const Tensor& array = arrays[index];
    const auto samples = static_cast<std::size_t>(stacking_of(array, wanted_, label).samples);
    if (array.size() == 0) fail("{}: it holds no sample: its shape is {}", label, array.shape());
    if (!places_.empty() && array.dtype() != dtype_)
      fail("{}: it holds {}, but {} holds {}", label, name_of(array.dtype()), label_, name_of(dtype_));
    if (size_of(array.dtype()) > 1 &&
        !std::ranges::all_of(array.floats(), [](float value) { return std::isfinite(value); }))
      fail("{}: it holds NaN or infinity", label);
    dtype_ = array.dtype();
    for (std::size_t row = 0; row < samples; ++row) places_.push_back({file, index, row});
  }
}

Tensor ArraySamples::at(std::size_t sample) const {
  const auto [file, index, row] = places_.at(sample);
  const Tensor array = loaded_.empty() ? arrays_for(wanted_.input, files_[file]).at(index) : loaded_[index];
  const Stacking stacking = stacking_of(array, wanted_, label_);
  if (std::cmp_greater_equal(row, stacking.samples)) fail("{}: it changed while it was in use", files_[file].string());
  Tensor one(array.dtype(), stacking.shape);
  const std::size_t bytes = one.bytes().size();
  std::ranges::copy(array.bytes().subspan(row * bytes, bytes), one.writable_bytes().begin());
  return stacking.other_layout ? with_channels_moved(one, wanted_.channels_last) : one;
}

}  // namespace detquant
