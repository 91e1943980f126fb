#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <optional>
#include <vector>

#include "console.hpp"
#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

// The flags that several verbs share. Only their form is checked here: the library checks their values.
namespace detquant::cli {

void add_run_flags(CLI::App& verb, RunOptions& run, Console& console);
void add_overwrite_flag(CLI::App& verb, RunOptions& run);
void add_preprocess_flags(CLI::App& verb, PreprocessOptions& preprocess, DescriptionOptions& description);
void add_description_flags(CLI::App& verb, DescriptionOptions& description);
void add_cut_flags(CLI::App& verb, std::vector<std::string>& from, std::vector<std::string>& to);
void add_detection_flags(CLI::App& verb, DetectionOptions& detection);

CLI::Option* add_target_flag(CLI::App& verb, std::optional<Target>& target);
CLI::Option* add_model(CLI::App& verb, const std::string& name, ModelSource& model,
                       const std::string& help = "An ONNX, TFLite or Darknet .cfg file, or a chain's .yaml file");
CLI::Option* add_size_flag(CLI::App& verb, std::optional<Size>& size);
CLI::Option* add_labels_flag(CLI::App& verb, std::filesystem::path& labels);
CLI::Option* add_models(CLI::App& verb, std::vector<ModelSource>& models);
CLI::Option* add_images(CLI::App& verb, const std::string& name, std::vector<ImageSource>& images,
                        const std::string& purpose);

/// A flag that takes one of a few words, which are given in the order of the enumeration.
template <typename Enum, typename Field>
CLI::Option* add_choice(CLI::App& verb, const std::string& name, const std::vector<std::string>& words, Field& field,
                        const std::string& help) {
  const auto store = [words, &field](const std::string& word) {
    field = static_cast<Enum>(std::ranges::find(words, word) - words.begin());
  };
  return verb.add_option(name)->description(help)->check(CLI::IsMember(words))->each(store);
}

template <typename Field>
CLI::Option* add_nms_flag(CLI::App& verb, Field& nms, const std::string& help) {
  return add_choice<Nms>(verb, "--nms", {"none", "batch", "flat"}, nms, help);
}

}  // namespace detquant::cli
