#pragma once

namespace detquant {

/// A measured figure with its 95% interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

}  // namespace detquant
