#include <atomic>

#include "core/draft.hpp"
#include "core/files.hpp"
#include "core/job.hpp"
#include "core/tensor.hpp"
#include "core/workers.hpp"
#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::HasSubstr;

TEST(Tensor, AScalarOfIntegersIsNoShape) {
  const Tensor scalar = Tensor::scalar<std::int64_t>(7);
  EXPECT_EQ(scalar.dtype(), DType::int64);
  EXPECT_EQ(scalar.shape(), Shape{});
  EXPECT_EQ(scalar.floats(), std::vector{7.F});
}

TEST(Tensor, RefusesTheWrongTypeOrCount) {
  const Tensor tensor(DType::uint8, {2, 3});
  EXPECT_EQ(refusal_of([&] { tensor.values<float>(); }), "expected a tensor of float32, got one of uint8");
  EXPECT_EQ(refusal_of([&] { tensor.reshaped({5}); }), "a tensor of shape [2, 3] cannot hold 5 values");
}

TEST(Tensor, RefusesAShapeThatCannotBeHeld) {
  EXPECT_THAT(refusal_of([] { Tensor(DType::uint8, {1LL << 32, 1LL << 32}); }), HasSubstr("over the limit of 4 GiB"));
  EXPECT_THAT(refusal_of([] { Tensor(DType::uint8, {-1, 2}); }), HasSubstr("cannot have the shape [-1, 2]"));
}

TEST(Tensor, FloatsBeyondAnyIntegerSaturate) {
  EXPECT_THAT(Tensor::list<float>({1e30F, -1e30F, -2.5F}).integers(), testing::ElementsAre(INT64_MAX, INT64_MIN, -2));
}

TEST(Workers, RunsEachTaskOnceAlsoWhenNested) {
  const Workers workers({.threads = 3});
  std::vector<std::atomic<int>> runs(100);
  workers.for_each(
      10, [&](std::size_t outer) { workers.for_each(10, [&](std::size_t inner) { ++runs[10 * outer + inner]; }); });
  for (const auto& count : runs) EXPECT_EQ(count, 1);
}

TEST(Workers, RethrowsTheFirstFailure) {
  const auto task = [](std::size_t index) {
    if (index >= 5) fail("task {}", index);
  };
  EXPECT_EQ(refusal_of([&] { Workers({.threads = 4}).for_each(50, task); }), "task 5");
}

using Files = InFolder;

TEST_F(Files, AFailedWriteLeavesNothing) {
  put("folder/kept.txt", "kept");
  EXPECT_THAT(refusal_of([&] { Job("any", 0, {}, true).claim(at("folder")); }), HasSubstr("it is a folder"));
  EXPECT_THAT(refusal_of([&] { check_writable(at("absent/model.onnx")); }),
              HasSubstr("absent/model.onnx: cannot write"));
  check_writable(at("fine.onnx"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(at("")), {}), 1);
  EXPECT_EQ(read_file(at("folder/kept.txt")), "kept");
}

}  // namespace
}  // namespace detquant::fixtures
