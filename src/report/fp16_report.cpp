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

void add_fp16(Page& page, const HalfSummary& halves, std::size_t images) {
  page.line("FP16",
            fmt::format("{} of {}, with {}; ranges from {}", halves.half_layers, counted(halves.layers, "layer"),
                        counted(halves.casts, "cast"), counted(images, "image")));
  page.line("", "the check rounds each FP16 tensor as a GPU would; the speed there was not measured");
  for (const KeptNodes& kept : halves.kept) page.line(&kept == halves.kept.data() ? "FP32" : "", describe_kept(kept));
}

template <>
Json json_of(const HalfSummary& halves) {
  Json kept = Json::array();
  for (const KeptNodes& group : halves.kept) kept.push_back({{"reason", group.reason}, {"nodes", group.nodes}});
  return {{"layers", halves.layers}, {"half_layers", halves.half_layers}, {"casts", halves.casts}, {"kept", kept}};
}

}  // namespace detquant
