// Threads that share arrays. `./dev sanitize` runs these under ThreadSanitizer.

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "chunkwise/chunkwise.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise {
namespace {

constexpr std::int64_t kThreads = 4;
constexpr std::int64_t kSide = 512;

template <class Work>
void on_threads(Work work) {
  std::vector<std::jthread> threads;
  for (std::int64_t number = 0; number < kThreads; ++number) threads.emplace_back(work, number);
}

TEST(Threads, ComputeOnOneArrayAtOnce) {
  const Array a = ones({kSide, kSide}).compute({.block_shape = Shape{64, 64}});
  const Array shared = a - mean(a, {.axis = 0});
  on_threads([&](std::int64_t number) {
    EXPECT_EQ(sum((shared + number).compute()).item<std::int64_t>(), number * kSide * kSide);
    EXPECT_EQ(median(a * number).item<std::int64_t>(), number);
    EXPECT_EQ(max(matmul(a, a)).item<std::int64_t>(), kSide);
  });
}

void write_and_append_at_once(Array a) {
  on_threads([&](std::int64_t number) {
    for (int round = 0; round < 5; ++round) {
      a.assign({number}, round + 1);
      a.append(ones({1, kSide}));
      a.set_attrs(R"({"units": "K"})");
      EXPECT_EQ(a.shape().back(), kSide);
    }
  });
  EXPECT_EQ(a.shape().front(), 6 * kThreads);
  EXPECT_EQ(sum(a).item<std::int64_t>(), 10 * kThreads * kSide);
}

TEST(Threads, LoseNoChangeInMemory) {
  write_and_append_at_once(zeros({kThreads, kSide}).compute());
}

TEST(Threads, LoseNoChangeOnDisk) {
  const internal::TemporaryFolder folder;
  write_and_append_at_once(create(folder.path() + "/a.zarr", {kThreads, kSide}, float64));
}

TEST(Threads, ReadAVectorOfOneVersionWhileAnotherResizes) {
  const Array a = ones({1}).compute();
  const std::jthread resizing([b = a](const std::stop_token& stop) mutable {
    while (!stop.stop_requested()) {
      b.append(ones({kSide * kSide}));
      b.resize({1});
    }
  });
  for (int round = 0; round < 500; ++round) {
    const std::vector<double> values = a.to_vector<double>();
    ASSERT_EQ(std::ranges::count(values, 1.0), std::ssize(values));
  }
}

TEST(Threads, ReadOneStoredArrayAtOnce) {
  const internal::TemporaryFolder folder;
  for (const char* name : {"/a.zarr", "/a.zip", "/a.npy", "/a.b2nd", "/a.nc"}) {
    const Array stored = ones({kSide, kSide}).save(folder.path() + name);
    on_threads([&](std::int64_t number) {
      EXPECT_EQ(sum(stored[{Slice{.start = number}}]).item<std::int64_t>(),
                (kSide - number) * kSide);
    });
  }
}

}  // namespace
}  // namespace chunkwise
