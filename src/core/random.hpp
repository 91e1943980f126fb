#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace detquant {

/// Seeded draws that are the same with every standard library, which <random>'s distributions are not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  /// In [0, 1).
  double unit() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  /// 1 or -1.
  float sign() { return (engine_() & 1U) != 0 ? 1.F : -1.F; }
  std::uint64_t bits() { return engine_(); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace detquant
