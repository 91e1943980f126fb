#pragma once

#include <filesystem>
#include <vector>

#include "core/job.hpp"
#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/sources.hpp"

// Checks of the options that several verbs share.
namespace detquant {

void check_detection_options(const DetectionOptions& detection);

/// The extensions that a kind of output may have. A name with none is taken too.
using Extensions = std::vector<std::string_view>;
inline const Extensions model_extensions{".onnx", ".tflite"};
inline const Extensions yaml_extensions{".yaml", ".yml", ".txt", ".plan"};
inline const Extensions page_extensions{".html", ".htm"};

/// Fails if the output, unless it is empty, is named as another kind of file, is or lies behind one of the job's
/// inputs, holds what the job may not replace, or cannot be written.
void check_output(const std::filesystem::path& output, const Extensions& extensions, const Job& job);

/// The same for a cache or an engine, unless its name is empty. Those have no room for a stamp, so that of the model
/// beside them vouches for them.
void check_companion(const std::filesystem::path& companion, const std::filesystem::path& model, const Job& job);

/// A result that failed validation goes beside one that passed, under a name with ".failed" in it.
bool would_replace_sound_model(const std::filesystem::path& output, bool passed);
std::filesystem::path name_for_failed(const std::filesystem::path& output);

struct CompanionFile {
  std::filesystem::path path;
  std::string_view bytes;
};

/// Stamps the bytes and, unless the name is empty, writes them as the verb's only file but for its companion.
void write_output(const std::filesystem::path& output, std::string& bytes, const Job& job,
                  const CompanionFile& companion = {});

bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// These files, and those that a description's options name or that hold or list the images.
std::vector<std::filesystem::path> files_read(const DescriptionOptions& description,
                                              const std::vector<ImageSource>& images = {},
                                              std::vector<std::filesystem::path> others = {});

}  // namespace detquant
