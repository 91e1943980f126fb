#include "quantize/methods.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "core/fail.hpp"

namespace detquant {

Methods methods_for(Effort effort, const std::vector<std::string>& without) {
  const std::map<std::string, bool Methods::*> switches{{"augmentation", &Methods::augmentation},
                                                        {"weighting", &Methods::weighting},
                                                        {"equalisation", &Methods::equalisation},
                                                        {"gates", &Methods::gates},
                                                        {"floats", &Methods::floats},
                                                        {"refit", &Methods::refit},
                                                        {"feedback", &Methods::feedback}};
  Methods methods;
  if (effort == Effort::quick) methods.gates = methods.floats = methods.refit = methods.feedback = false;
  for (const std::string& name : without) {
    if (!switches.contains(name))
      fail("--without takes {}, not '{}'", fmt::join(std::views::keys(switches), ", "), name);
    methods.*switches.at(name) = false;
  }
  methods.gates = methods.gates && methods.equalisation;
  return methods;
}

}  // namespace detquant
