#include "detector/preprocess/feed.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "data/sources/find_files.hpp"
#include "data/video/video.hpp"
#include "formats/model_file.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

bool is_8_bit(DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; }

/// The scale and zero point of the output that made these arrays: the only one that fits, or the input's namesake.
QParams qparams_from(const std::filesystem::path& maker, const ArraySamples& arrays, const Slot& slot) {
  const Graph graph = read_model({maker});
  const Links links(graph);
  std::vector<QParams> candidates;
  Names names;
  for (const Value& output : graph.outputs) {
    const std::optional<QParams> qparams = edge_qparams(graph, links, output);
    const bool may_fit = !output.is_static() || element_count(output.sizes()) == element_count(slot.shape);
    if (!qparams || output.dtype != arrays.dtype() || !may_fit) continue;
    if (output.name == slot.name) return *qparams;
    candidates.push_back(*qparams);
    names.push_back(output.name);
  }
  if (candidates.empty()) {
    fail("{}: it has no {} output with a scale and the shape {}, so it cannot have made {}", graph.label,
         name_of(arrays.dtype()), slot.shape, arrays.label());
  }
  if (std::ranges::count(candidates, candidates.front()) != std::ssize(candidates)) {
    fail("{}: any of its outputs {} could have made {}, and their scales differ. Give --scale and --zero-point",
         graph.label, fmt::join(names, ", "), arrays.label());
  }
  return candidates.front();
}

std::optional<QParams> qparams_for(const InputSource& source, const ArraySamples& arrays, const Slot& slot) {
  const DType dtype = arrays.dtype();
  if (!source.made_by.empty() && (source.scale || source.zero_point))
    fail("the input '{}' takes its scale from --made-by or from --scale and --zero-point, not from both", slot.name);
  if (source.made_by.empty() && !source.scale && !source.zero_point) {
    const bool are_pixels = dtype == DType::uint8 && slot.takes_pixels();
    if (!is_8_bit(dtype) || dtype == slot.format.dtype || are_pixels) return std::nullopt;
    fail(
        "{0}: it holds quantized {1} values, but the input '{2}' takes {3}. Say what they stand for, with --made-by "
        "{2}=MODEL or with --scale {2}=V and --zero-point {2}=N",
        arrays.label(), name_of(dtype), slot.name, name_of(slot.format.dtype));
  }
  if (dtype == DType::float16 || dtype == DType::float32 || dtype == DType::float64)
    fail("{}: it holds {}, and a scale or a zero point is for integers", arrays.label(), name_of(dtype));
  if (!source.made_by.empty()) return qparams_from(source.made_by, arrays, slot);
  if (!source.scale || !(*source.scale > 0) || !std::isfinite(*source.scale))
    fail("the input '{}' needs a --scale above 0", slot.name);
  const int lowest = dtype == DType::int8 ? INT8_MIN : 0;
  const int zero = source.zero_point.value_or(0);
  if (is_8_bit(dtype) && (zero < lowest || zero > lowest + UINT8_MAX)) {
    fail("{}: it holds {}, whose zero point is from {} to {}, not {}", arrays.label(), name_of(dtype), lowest,
         lowest + UINT8_MAX, zero);
  }
  return QParams{*source.scale, zero};
}

void check_scaling(const std::vector<float>& values, const char* flag, const Slot& slot, std::int64_t channels) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    fail("{} has {} values for the input '{}': expected one, or one for each of its {} channels", flag, values.size(),
         slot.name, channels);
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail("{} takes finite numbers", flag);
}

Tensor stored_for(const Slot& slot, const Shape& shape, std::vector<float> values) {
  const DType dtype = slot.format.dtype;
  if (dtype == DType::float32) return {shape, values};
  const QParams qparams = slot.format.qparams.value_or(QParams{});
  const float lowest = dtype == DType::int8 ? INT8_MIN : 0;
  for (float& value : is_8_bit(dtype) ? std::span(values) : std::span<float>())
    value = std::clamp(std::nearbyint(value / qparams.scale) + qparams.zero_point, lowest, lowest + UINT8_MAX);
  return cast_to(dtype, {shape, values}, slot.name);
}

}  // namespace

Feed::Feed(const InputSource& source, const std::vector<ImageSource>& data, const Slot& slot,
           const PreprocessOptions& typed)
    : arrays_(arrays_in(source.npy, data, slot.sample())),
      channels_last_(slot.format.channels_last),
      mean_(arrays_ && source.mean.empty() ? typed.mean : source.mean),
      std_(arrays_ && source.std.empty() ? typed.std : source.std),
      channel_axis_(slot.shape.size() == 4 && !channels_last_ ? 1 : slot.shape.size() - 1) {
  for (const auto& [values, flag] : {std::pair(&mean_, "--mean"), std::pair(&std_, "--std")})
    check_scaling(*values, flag, slot, slot.shape.empty() ? 1 : slot.shape[channel_axis_]);
  if (!std_.empty() && std::ranges::min(std_) <= 0) fail("--std must be above 0");
  if (arrays_) {
    qparams_ = qparams_for(source, *arrays_, slot);
    return;
  }
  images_ = images_in_order(data);
  if (!slot.takes_pixels()) {
    fail(
        "the input '{}' has the shape {}, which is no image's: give it .npy or .npz arrays, or put the models that "
        "make them in a chain",
        slot.name, slot.shape);
  }
  if (source.scale || source.zero_point || !source.made_by.empty())
    fail("the input '{}' is fed images, and a scale or a zero point is for integer arrays", slot.name);
}

Preprocess Feed::own_preprocess(Preprocess preprocess, const Slot& slot) const {
  preprocess.size = slot.size();
  for (std::size_t colour = 0; colour < 3 && !(mean_.empty() && std_.empty()); ++colour) {
    preprocess.mean[colour] = mean_.empty() ? 0 : mean_[colour % mean_.size()];
    preprocess.std[colour] = std_.empty() ? 1 : std_[colour % std_.size()];
  }
  return preprocess;
}

std::optional<QParams> Feed::uint8_qparams() const {
  if (!arrays_ || !is_8_bit(arrays_->dtype()) || !mean_.empty() || !std_.empty()) return std::nullopt;
  const QParams qparams = qparams_.value_or(QParams{});
  return QParams{qparams.scale, qparams.zero_point - (arrays_->dtype() == DType::int8 ? INT8_MIN : 0)};
}

std::vector<float> Feed::dequantized(const Tensor& sample) const {
  const Shape& shape = sample.shape();
  const std::size_t run = shape.empty() ? 1 : element_count({shape.begin() + channel_axis_ + 1, shape.end()});
  const QParams qparams = qparams_.value_or(QParams{});
  std::vector<float> values = sample.floats();
  for (std::size_t at = 0; at < values.size(); ++at) {
    values[at] = (values[at] - qparams.zero_point) * qparams.scale;
    if (!mean_.empty()) values[at] -= mean_[at / run % mean_.size()];
    if (!std_.empty()) values[at] /= std_[at / run % std_.size()];
  }
  return values;
}

Tensor Feed::value(std::size_t number, const Slot& slot, const Preprocess& preprocess) const {
  const std::size_t index = size() == 1 ? 0 : number;
  if (!arrays_) return prepare_image(load_image(images_.at(index)), own_preprocess(preprocess, slot), slot.format);
  Tensor sample = arrays_->at(index);
  if (qparams_ || !mean_.empty() || !std_.empty() || sample.dtype() != slot.format.dtype)
    sample = stored_for(slot, sample.shape(), dequantized(sample));
  const bool moves = sample.shape().size() == 4 && slot.format.channels_last != channels_last_;
  if (moves) sample = with_channels_moved(sample, slot.format.channels_last);
  if (sample.shape() != slot.sample().shape) {
    fail("{}: its samples have the shape {}, but one model's input '{}' takes {}", arrays_->label(), sample.shape(),
         slot.name, slot.sample().shape);
  }
  return sample;
}

std::optional<ArraySamples> arrays_in(const std::string& npy, const std::vector<ImageSource>& data,
                                      const SampleShape& wanted) {
  if (!npy.empty()) return ArraySamples(npy, wanted);
  std::vector<std::filesystem::path> files;
  bool has_others = false;
  for (const ImageSource& item : data) {
    const auto* path = std::get_if<std::filesystem::path>(&item);
    const auto found = path ? array_files(*path) : std::vector<std::filesystem::path>{};
    files.insert(files.end(), found.begin(), found.end());
    has_others = has_others || found.empty();
  }
  if (files.empty()) return std::nullopt;
  if (has_others) fail("{}: the input '{}' takes arrays or images, not both", files.front().string(), wanted.input);
  return ArraySamples(files, wanted);
}

ImageSet images_in_order(const std::vector<ImageSource>& sources) {
  ImageSet images;
  for (const ImageSource& source : sources) {
    if (const auto* pixels = std::get_if<Image>(&source)) {
      check_pixels(*pixels, images.size());
      images.emplace_back(pixels);
      continue;
    }
    for (const std::filesystem::path& file : files_in_order(std::get<std::filesystem::path>(source))) {
      if (is_video(file))
        fail("{}: a video cannot be paired with another input. Save the frames that you want as images", file.string());
      images.emplace_back(file);
    }
  }
  return images;
}

}  // namespace detquant
