#include "runtime/litert_api.hpp"

#include <filesystem>

#include "core/fail.hpp"

namespace detquant {
namespace {

/// The major version of the C interface that litert_api.hpp declares.
constexpr std::string_view known_litert_abi = "1.";

/// The library knows only the version of its interface, but a wheel's folder has the release's.
std::string litert_release(const std::filesystem::path& library, const std::string& abi) {
  constexpr std::string_view prefix = "ai_edge_litert-";  // pip names the folder NAME-VERSION.dist-info.
  std::error_code absent;
  const auto packages = std::filesystem::weakly_canonical(library, absent).parent_path().parent_path();
  for (const auto& entry : std::filesystem::directory_iterator(packages, absent)) {
    const std::string name = entry.path().stem().string();
    if (name.starts_with(prefix) && entry.path().extension() == ".dist-info") return name.substr(prefix.size());
  }
  return fmt::format("(ABI {})", abi);
}

LiteRt start_litert() {
  LiteRt runtime;
  const char* abi = "";
  if (runtime.get_abi_version(&abi) != 0 || !std::string_view(abi).starts_with(known_litert_abi)) {
    fail("{}: this LiteRT has the interface {}, and we need {}x. Run `pip install {}`", runtime.library.path(), abi,
         known_litert_abi, litert_requirement);
  }
  runtime.version = litert_release(runtime.library.path(), abi);
  // LiteRT's C enums: a value's type, the tags of two environment options, and the severity that silences its logger.
  constexpr int integer = 2;
  constexpr LiteRt::Setting only_the_cpu{24, integer, LiteRt::cpu};
  constexpr LiteRt::Setting no_logs{25, integer, 4};
  const std::array settings{no_logs, only_the_cpu};
  if (runtime.create_environment(settings.size(), settings.data(), &runtime.environment) != 0)
    fail("{}: LiteRT did not start", runtime.library.path());
  return runtime;
}

}  // namespace

const LiteRt& litert() {
  static const LiteRt runtime = start_litert();
  return runtime;
}

}  // namespace detquant
