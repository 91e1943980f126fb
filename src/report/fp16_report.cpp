#include "report/fp16_report.hpp"

#include <fmt/format.h>

#include <map>

#include "data/text.hpp"

namespace detquant {
namespace {

std::string describe_kept(const KeptNodes& kept) {
  static const std::map<std::string, std::string> causes{
      {"sizes", "that compute sizes, which must be exact"},
      {"normalisation", "of normalisation, whose squares overflow or vanish"},
      {"overflow", "whose values come near 65504, where FP16 overflows"},
      {"underflow", "around weights too small for FP16"},
      {"blur", "whose results FP16 would blur"},
      {"asked", "named by --keep-float"}};
  const std::string count = counted(kept.nodes.size(), "node");
  if (kept.reason == "decode") return count + " of the decode, where FP16 would blur coordinates and scores";
  return fmt::format("{} {}: {}", count, causes.at(kept.reason), first_few(kept.nodes));
}

}  // namespace

void add_fp16(Page& page, const HalfSummary& fp16, std::size_t images) {
  page.line("FP16", fmt::format("{} of {}, with {}; ranges from {}", fp16.half_layers, counted(fp16.layers, "layer"),
                                counted(fp16.casts, "cast"), counted(images, "image")));
  page.line("", "the check rounds each FP16 tensor as a GPU would; the speed there was not measured");
  for (const KeptNodes& kept : fp16.kept) page.line(&kept == fp16.kept.data() ? "FP32" : "", describe_kept(kept));
}

void add_float_layers(Page& page, const HalfSummary& fp16) {
  page.line("", fmt::format("{} of the other {} in FP16", fp16.half_layers,
                            counted(fp16.layers, "layer runs", "layers run")));
  for (const KeptNodes& kept : fp16.kept) page.line("", "FP32 for " + describe_kept(kept));
}

Json json_of(const HalfSummary& fp16) {
  Json kept = Json::array();
  for (const KeptNodes& group : fp16.kept) kept.push_back({{"reason", group.reason}, {"nodes", group.nodes}});
  return {{"layers", fp16.layers}, {"half_layers", fp16.half_layers}, {"casts", fp16.casts}, {"kept", kept}};
}

}  // namespace detquant
