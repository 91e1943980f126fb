#pragma once

#include "core/fail.hpp"
#include "data/sources/image_set.hpp"
#include "detector/preprocess/slot.hpp"

namespace detquant {

/// The samples of one input, from images or from arrays. The source's pixels must outlive it.
class Feed {
 public:
  /// `data` stands in for the source's. Arrays take the scaling of `typed`, if it has any.
  Feed(const InputSource& source, const std::vector<ImageSource>& data, const Slot& slot,
       const PreprocessOptions& typed);

  std::size_t size() const { return arrays_ ? arrays_->size() : images_.size(); }
  /// In order, and empty for arrays.
  const ImageSet& images() const { return images_; }

  /// A sample for the slot, or for its counterpart in a converted model. A feed of one repeats it.
  Tensor value(std::size_t number, const Slot& slot, const Preprocess& preprocess) const;

  /// The model's preprocessing, at the slot's size and with any scaling of this input's own.
  Preprocess own_preprocess(Preprocess preprocess, const Slot& slot) const;
  /// The scaling of its own, as the flags would give it.
  PreprocessOptions scaling() const { return {mean_, std_}; }
  /// For 8-bit arrays with no mean or std: their scale and zero point, with the zero point shifted to uint8.
  std::optional<QParams> uint8_qparams() const;

 private:
  std::vector<float> dequantized(const Tensor& sample) const;

  ImageSet images_;
  std::optional<ArraySamples> arrays_;
  bool channels_last_;
  std::vector<float> mean_;
  std::vector<float> std_;
  std::size_t channel_axis_ = 0;
  std::optional<QParams> qparams_;
};

/// Absent if the data are images.
std::optional<ArraySamples> arrays_in(const std::string& npy, const std::vector<ImageSource>& data,
                                      const SampleShape& wanted);

/// Those of a source, in the order in which they pair up.
ImageSet images_in_order(const std::vector<ImageSource>& sources);

}  // namespace detquant
