#pragma once

#include "core/draft.hpp"
#include "core/job.hpp"
#include "package/packager.hpp"

namespace detquant {

/// Where `quantize` writes. A name is empty if that file is not wanted.
struct QuantizeFiles {
  std::filesystem::path model;
  std::filesystem::path plan;
  std::filesystem::path report;
  Companions companions;
  std::vector<std::filesystem::path> parts;

  /// Fails now, before any long work, if the job cannot write one of them.
  void check(const Job& job) const;

  /// Gives all of them other names, so that the files of a run that passed validation stay as they are.
  void set_aside(const Job& job, QuantizeResult& result);

  /// Adds all but the report to the draft, and stamps the result's model. Returns that model, as it can be read now.
  ModelSource write(const Package& package, const std::string& plan_text, const std::string& companion, Job job,
                    Draft& draft, QuantizeResult& result) const;
};

}  // namespace detquant
