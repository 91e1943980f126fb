#include "fuzz/targets/damage.hpp"

#include <algorithm>
#include <array>

namespace detquant::fuzz {
namespace {

constexpr const char* digit_letters = "0123456789";

/// The next after `at`, or the end, becomes one that lies at some edge.
void replace_number(std::string& bytes, std::size_t at, Random& random) {
  constexpr std::array edges{"0",
                             "1",
                             "2",
                             "-1",
                             "1,1",
                             "255",
                             "8192",
                             "65536",
                             "2147483647",
                             "-2147483648",
                             "4294967296",
                             "9223372036854775807",
                             "-9223372036854775808",
                             "1e38",
                             "1e308",
                             "1e-45",
                             "nan",
                             "[]"};
  const std::size_t start = std::min(bytes.find_first_of(digit_letters, at), bytes.size());
  bytes.replace(start, bytes.find_first_not_of(digit_letters, start) - start, edges[random.below(edges.size())]);
}

/// A word or a line takes the place of another, or goes before it.
void copy_part(std::string& bytes, std::size_t at, Random& random) {
  const char* ends = random.below(2) == 0 ? " \n" : "\n";
  const auto part_around = [&](std::size_t place) {
    const std::size_t start = bytes.find_last_of(ends, place) + 1;
    return std::pair(start, std::min(bytes.find_first_of(ends, start), bytes.size() - 1) + 1 - start);
  };
  const auto [from, length] = part_around(random.below(bytes.size()));
  const auto [to, replaced] = part_around(at);
  bytes.replace(to, random.below(2) * replaced, bytes.substr(from, length));
}

}  // namespace

std::string with_damage(std::string bytes, Random& random) {
  for (std::size_t edits = 1 + random.below(3); edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random.below(bytes.size());
    switch (random.below(7)) {
      case 0:
        bytes[at] = static_cast<char>(random.bits());
        break;
      case 1:
        bytes[at] = static_cast<char>(bytes[at] + random.below(3) - 1);
        break;
      case 2:
        bytes.replace(at / 4 * 4, 4, 4, random.below(2) == 0 ? '\0' : '\xFF');
        break;
      case 3:
        bytes.erase(at, random.below(4) == 0 ? std::string::npos : 1);
        break;
      case 4:
        copy_part(bytes, at, random);
        break;
      default:
        replace_number(bytes, at, random);
    }
  }
  return bytes;
}

}  // namespace detquant::fuzz
