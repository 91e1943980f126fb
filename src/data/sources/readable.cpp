#include "data/sources/readable.hpp"

#include <algorithm>

namespace detquant {
namespace {

struct Attempt {
  Size size;
  std::string problem;
};

Attempt try_decoding(const ImageRef& image) {
  if (const auto* pixels = std::get_if<const Image*>(&image)) return {.size = {(*pixels)->width, (*pixels)->height}};
  try {
    const Image decoded = load_image(image);
    return {.size = {decoded.width, decoded.height}};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

}  // namespace

void report_skipped(const std::vector<std::string>& problems, std::size_t readable, Warnings& warnings) {
  if (readable == 0 && problems.size() == 1) fail("{}", problems.front());
  if (readable == 0) fail("none of the {} images can be read; for one, {}", problems.size(), problems.front());
  const std::size_t named = std::min<std::size_t>(problems.size(), 10);
  for (std::size_t index = 0; index < named; ++index) warnings.push_back("skipped " + problems[index]);
  if (problems.size() > named) {
    warnings.push_back(fmt::format("skipped {} more that cannot be decoded", problems.size() - named));
  }
}

std::vector<ReadableImage> first_readable(const ImageSet& images, std::size_t count, const Workers& workers,
                                          Warnings& warnings) {
  if (images.empty()) fail("no images were given");
  if (count == 0) fail("--limit must be 1 or more");
  std::vector<ReadableImage> readable;
  std::vector<std::string> problems;
  // Each round tries just as many as are still missing, so the threads have no say in which are opened.
  for (std::size_t next = 0; next < images.size() && readable.size() < count;) {
    std::vector<Attempt> attempts(std::min(count - readable.size(), images.size() - next));
    const auto attempt_one = [&](std::size_t index) { attempts[index] = try_decoding(images[next + index]); };
    if (next == 0) {
      workers.for_each("Reading", attempts.size(), attempt_one);
    } else {
      workers.for_each(attempts.size(), attempt_one);
    }
    for (const Attempt& attempt : attempts) {
      if (attempt.problem.empty()) {
        readable.push_back({next, attempt.size});
      } else {
        problems.push_back(attempt.problem);
      }
      ++next;
    }
  }
  report_skipped(problems, readable.size(), warnings);
  return readable;
}

}  // namespace detquant
