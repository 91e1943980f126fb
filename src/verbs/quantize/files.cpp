#include "verbs/quantize/files.hpp"

#include "formats/model_file.hpp"
#include "verbs/checks.hpp"

namespace detquant {

namespace fs = std::filesystem;

void QuantizeFiles::check(const Job& job) const {
  std::vector<fs::path> all = parts;
  all.insert(all.begin(), {model, plan, report, companions.either()});
  for (auto file = all.begin(); file != all.end(); ++file) {
    if (std::any_of(all.begin(), file, [&](const fs::path& earlier) { return is_same_file(earlier, *file); }))
      fail("{}: the model and the plan need a file each, and so do the report and the cache", file->string());
  }
  check_output(model, names_chain(model) ? yaml_extensions : model_extensions, job);
  check_output(plan, yaml_extensions, job);
  check_output(report, page_extensions, job);
  for (const fs::path& part : parts) check_output(part, model_extensions, job);
  check_companion(companions.either(), model, job);
}

void QuantizeFiles::set_aside(const Job& job, QuantizeResult& result) {
  result.warnings.push_back(fmt::format("{} passed its check, and was left as it is", model.string()));
  for (fs::path* file : {&model, &plan, &report, &companions.cache, &companions.engine}) *file = name_for_failed(*file);
  parts.clear();  // They are named after the chain, and claimed as they are written.
  check(job);
  result.output = model;
  for (ChainPart& part : result.parts) part.file = part_file(model, part.name, names_tflite(part.file));
}

ModelSource QuantizeFiles::write(const Package& package, const std::string& plan_text, const std::string& companion,
                                 Job job, Draft& draft, QuantizeResult& result) const {
  check(job);  // Another program may have written one since the work began.
  job.stamp.passed = result.passed;
  job.stamp.companion = checksum(companion);
  if (!plan.empty()) draft.write(plan, stamped(plan_text, job.stamp));
  if (!companion.empty()) draft.write(companions.either(), companion);
  if (package.chain) {
    const fs::path chain = write_chain(*package.chain, model, job, draft);
    result.model = read_file(chain);
    return {chain};
  }
  result.model = stamped(package.bytes, job.stamp);
  if (!model.empty()) draft.write(model, result.model);
  return {model, result.model};
}

}  // namespace detquant
