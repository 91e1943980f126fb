#include "detector/description/description.hpp"

namespace detquant {

HeadDescription description_of(const HeadSummary& head) {
  HeadDescription description;
  for_each_head_field(description, head, [](const char*, auto& field, const auto& value) { field = value; });
  return description;
}

HeadDescription overlaid(HeadDescription base, const HeadDescription& changes) {
  for_each_head_field(base, changes, [](const char*, auto& field, const auto& change) {
    if (is_given(change)) field = change;
  });
  return base;
}

}  // namespace detquant
