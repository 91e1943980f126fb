#pragma once

#include <filesystem>
#include <optional>

#include "targets/choose.hpp"
#include "validate/verdict.hpp"
#include "verbs/quantize/files.hpp"

// The stages of `quantize`. quantize.cpp runs them in order.
namespace detquant {

/// What one run was asked to do, and what it does it with.
struct Task {
  const QuantizeOptions& options;
  const Job& job;
  const Workers& workers;
  Warnings& warnings;
  const TargetSpec& target = target_for(options);
  Engine engine = engine_for(options);
  std::string runtime = validating_runtime(options);
};

/// The model to quantize, and all that is settled before the long work.
struct Source {
  std::optional<ChainPackager> chain;
  Graph given;             ///< As it was read.
  DetectorModel detector;  ///< Its `source` is what the result is compared with.
  PreprocessChoice choice;
  ImageRoles images;
  QuantizeFiles files;

  const Preprocess& preprocess() const { return choice.preprocess; }
};

/// The best model that was found, in FP16 or INT8.
struct Quantized {
  Attempt attempt;
  std::optional<HalfSummary> fp16;
  bool is_confirmed = false;               ///< The runtime itself counted its integer layers.
  std::optional<double> agreement_if_cut;  ///< Before an integer decode was added.
  std::filesystem::path progress_file;     ///< Of a training. It stays until the model is written.
};

/// Fails on flags that contradict each other.
void check_quantize_options(const QuantizeOptions& options);

/// The one that was asked for, else the default for a model of this name.
std::filesystem::path output_path(const QuantizeOptions& options, std::filesystem::path stem, bool as_chain);

Source open_source(const Task& task);

Quantized quantize_source(const Task& task, const Source& source, DecodeForm decode, const Validator& validator);

/// Runs the finished model, and says all that is known of it but the verdict.
QuantizeResult evaluate(const Task& task, const Source& source, const Quantized& quantized, const Package& package);

}  // namespace detquant
