#include "report/phrases.hpp"

#include <fmt/format.h>

#include "data/preprocess_text.hpp"
#include "report/page.hpp"

namespace detquant {

std::string describe_head(const std::optional<HeadSummary>& head) {
  if (!head) return "unknown head";
  return fmt::format("{} head, {}", head->title, counted(head->classes, "class", "classes"));
}

std::string describe_choice(const PreprocessChoice& choice) {
  std::string origin = choice.evidence.empty() ? "from the " + choice.source : choice.evidence;
  if (choice.close_call && origin.find("close call") == std::string::npos) origin += "; a close call";
  return fmt::format("{} ({})", describe(choice.preprocess), origin);
}

}  // namespace detquant
