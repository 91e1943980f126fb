#pragma once

#include "detquant/preprocess.hpp"

namespace detquant::conventions {

// The usual scalings of RGB pixels: 0..1, 0..255, -1..1, ImageNet's mean and std, and Caffe's mean alone.
constexpr Preprocess unit{};
constexpr Preprocess bytes{.std = {1, 1, 1}};
constexpr Preprocess signed_unit{.mean = {127.5F, 127.5F, 127.5F}, .std = {127.5F, 127.5F, 127.5F}};
constexpr Preprocess imagenet{.mean = {123.675F, 116.28F, 103.53F}, .std = {58.395F, 57.12F, 57.375F}};
constexpr Preprocess caffe{.mean = {123, 117, 104}, .std = {1, 1, 1}};
inline constexpr std::array<Preprocess, 5> usual{unit, bytes, signed_unit, imagenet, caffe};

/// Whether both give values of about 1, or both give values in the hundreds. The wrong magnitude breaks a model.
constexpr bool same_magnitude(const Preprocess& one, const Preprocess& other) {
  return (one.std[0] < 8) == (other.std[0] < 8);
}

/// The same scaling of each colour, in the given channel order and with the given fit.
constexpr Preprocess arranged(Preprocess preprocess, bool bgr, Fit fit) {
  if (preprocess.bgr != bgr) {
    std::swap(preprocess.mean[0], preprocess.mean[2]);
    std::swap(preprocess.std[0], preprocess.std[2]);
  }
  preprocess.bgr = bgr;
  preprocess.fit = fit;
  return preprocess;
}

}  // namespace detquant::conventions
