#include "core/fail.hpp"
#include "formats/numpy.hpp"
#include "formats/zip.hpp"

namespace detquant {

NamedTensors read_npz(std::string_view bytes, const std::string& label) {
  if (!ends_in_zip(bytes)) fail("{}: this is not a NumPy .npz archive, or it is cut short", label);
  NamedTensors arrays;
  for (const ZipEntry& entry : zip_entries(bytes, label)) {
    if (!entry.name.ends_with(".npy")) continue;
    const std::string_view name = entry.name.substr(0, entry.name.size() - 4);
    arrays.emplace_back(name, read_npy(entry.unpacked(label), fmt::format("{}: '{}'", label, name)));
  }
  return arrays;
}

}  // namespace detquant
