// Usage: fuzzer --reader=NAME [libFuzzer's flags] CORPUS_FOLDER, or with a file in place of the folder to replay it.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "fuzz/targets/damage.hpp"
#include "fuzz/targets/target.hpp"

namespace {

detquant::fuzz::Target target;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::vector<std::string> arguments(*words, *words + *count);
  for (const detquant::fuzz::Target& each : detquant::fuzz::all_targets()) {
    if (std::ranges::count(arguments, "--reader=" + each.name) > 0) target = each;
  }
  if (target.read == nullptr) detquant::fail("--reader must name one of tests/fuzz/targets");
  const std::filesystem::path corpus = arguments.back();
  for (std::size_t index = 0; is_directory(corpus) && index < target.seeds.size(); ++index)
    detquant::write_file(corpus / fmt::format("seed-{}", index), target.seeds[index]);
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// libFuzzer's own edits seldom write an extreme number as text.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  if (seed % 3 != 0) return LLVMFuzzerMutate(data, size, room);
  detquant::Random random(seed);
  return detquant::fuzz::with_damage(std::string(data, data + size), random).copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const detquant::ScratchFolder folder;
  try_reading(target, std::string(data, data + size), folder.path());
  return 0;
}
