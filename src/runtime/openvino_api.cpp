#include "runtime/openvino_api.hpp"

#include "core/fail.hpp"

namespace detquant {
namespace {

/// Earlier ones number the element types differently.
constexpr std::string_view oldest_openvino = "2026";

OpenVino start_openvino() {
  OpenVino runtime;
  OpenVino::Version version{};
  if (runtime.get_version(&version) != 0 || runtime.create_core(&runtime.core) != 0)
    fail("{}: OpenVINO did not start", runtime.library.path());
  const std::string build = version.build;
  runtime.free_version(&version);
  runtime.version = build.substr(0, build.find('-'));
  if (runtime.version < oldest_openvino) {
    fail("{}: OpenVINO {} is too old. Run `pip install --upgrade openvino`", runtime.library.path(), runtime.version);
  }
  return runtime;
}

}  // namespace

const OpenVino& openvino() {
  static const OpenVino runtime = start_openvino();
  return runtime;
}

}  // namespace detquant
