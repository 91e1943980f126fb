#include "formats/dump.hpp"
#include "fuzz/targets/target.hpp"
#include "fuzz/targets/zip.hpp"

namespace detquant::fuzz {
namespace {

std::string npy_of(const std::string& header, std::size_t bytes, int version = 1) {
  return "\x93NUMPY" + little_endian(version, 2) + little_endian(header.size(), 2 * version) + header +
         std::string(bytes, '?');
}

void read_numpy_file(const std::string& bytes, const std::filesystem::path& folder) {
  Dump dump = *read_dump(put_file(folder / (bytes.starts_with("PK") ? "a.npz" : "a.npy"), bytes), true);
  for (const auto& [name, tensor] : dump.runs.front()) tensor.integers();
  split_runs(dump, 2);
}

}  // namespace

Target numpy_target() {
  const std::string floats = write_npy(Tensor(DType::float32, {2, 3}));
  const std::string turned = npy_of("{'descr': '>f2', 'fortran_order': True, 'shape': (2L, 3L, 1L), }", 12);
  return {"numpy",
          {floats, turned, npy_of("{'descr': '|b1', 'fortran_order': False, 'shape': (4,), }", 4, 2),
           write_npy(Tensor(DType::float64, {2, 0})), zip_of({{"a.npy", floats}, {"notes", "text"}}, false),
           zip_of({{"a.npy", floats}, {"b.npy", turned}}, true)},
          read_numpy_file};
}

}  // namespace detquant::fuzz
