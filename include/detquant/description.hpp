#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "detquant/sources.hpp"

namespace detquant {

/// What one input of a model is fed: see docs/chains.md. It has one of `constant`, `data` and `npy`.
struct InputSource {
  std::vector<double> constant;   ///< The same in every run: one number for all the elements, or one for each.
  std::vector<ImageSource> data;  ///< Images, or .npy and .npz files and folders of them. Inputs pair up by order.
  std::string npy;                ///< A stack of samples in memory, as the bytes of a .npy file.

  /// The input gets (value - mean) / std. Each is one number, or one for each channel.
  std::vector<float> mean;
  std::vector<float> std;

  /// What 8-bit arrays stand for: (value - zero_point) * scale.
  std::optional<float> scale;
  std::optional<int> zero_point;
  std::filesystem::path made_by;  ///< In place of those two: the quantized model whose output the arrays are.
};

/// What the user knows of a model that its graph cannot tell.
struct DescriptionOptions {
  std::filesystem::path file;        ///< A description, as `inspect` saves it. Other options overrule it.
  std::vector<std::string> names;    ///< Of the classes, by index.
  std::filesystem::path names_file;  ///< The same from a text file of one a line, a data.yaml or a COCO JSON file.
  /// By name. A verb's own images feed the first image input that is not named here.
  std::map<std::string, InputSource> inputs;
};

}  // namespace detquant
