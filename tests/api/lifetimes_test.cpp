// What the process holds for arrays: the text of strings, open files and options.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <latch>
#include <thread>

#include "base/string_table.hpp"
#include "chunkwise/chunkwise.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise {
namespace {

using internal::interned_count;
using internal::TemporaryFolder;
using Texts = std::vector<std::string>;

constexpr int kThreads = 4;

template <class Work>
void on_threads(Work work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) threads.emplace_back(work, number);
}

Texts numbered(const std::string& prefix, int count) {
  Texts texts;
  for (int i = 0; i < count; ++i) texts.push_back(prefix + std::to_string(i * 7 % count));
  return texts;
}

Array strings_of(const Texts& texts, const Layout& layout = {.block_shape = Shape{16}}) {
  const StringScope scope;
  std::vector<std::uint64_t> handles(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::memcpy(&handles[i], Scalar::from_text(texts[i]).bytes(), sizeof(handles[i]));
  }
  return asarray(Buffer{.data = handles.data(), .dtype = string_, .shape = {std::ssize(texts)}}, {},
                 layout);
}

TEST(Strings, AnArrayOwnsItsTextWithEveryCodec) {
  const std::size_t before = interned_count();
  const Texts texts = numbered("station ", 100);
  for (const char* codec : {"", "pack", "none", "zstd", R"([{"name": "bytes"}])"}) {
    const Array a = strings_of(texts, {.block_shape = Shape{16}, .codec = codec});
    EXPECT_EQ(interned_count(), before) << codec;
    EXPECT_EQ(a.to_strings(), texts) << codec;
  }
}

TEST(Strings, NoOperationLeavesTextBehind) {
  const TemporaryFolder folder;
  const std::size_t before = interned_count();
  const Texts texts = numbered("station ", 100);
  Texts sorted = texts;
  std::ranges::sort(sorted);
  for (Array a : {strings_of(texts), strings_of(texts, {.codec = "zstd"}),
                  strings_of(texts).save(folder.path() + "/a.zarr")}) {
    EXPECT_EQ(sort(a).to_strings(), sorted);
    EXPECT_EQ(unique_values(concat({a, a})).to_strings(), sorted);
    EXPECT_EQ(deserialize(serialize({a})).front().to_strings(), texts);
    a.update_blocks([](const Window&, void* values) {
      std::memcpy(values, Scalar::from_text("first").bytes(), string_.itemsize());
    });
    a.assign({1}, Scalar::from_text("second"));
    a.resize({3});
    a.append(strings_of({"last"}));
    EXPECT_EQ(a.to_strings(), (Texts{"first", "second", texts[2], "last"}));
    EXPECT_EQ(a[{3}].item().to_string(), "last");
  }
  EXPECT_EQ(verify(folder.path() + "/a.zarr").damage.size(), 0U);
  EXPECT_EQ(interned_count(), before);
}

TEST(Strings, AHandleThatOutlivesItsTextStandsForNoOtherString) {
  const Array a = strings_of({"old"});
  std::uint64_t handle = 0;
  std::shared_ptr<void> owner;
  {
    const StringScope scope;
    a.read_into(&handle);
    owner = scope.owner();
  }
  EXPECT_EQ(Scalar::from_bytes(string_, &handle).to_string(), "old");
  owner.reset();
  const Scalar other = Scalar::from_text("new");
  EXPECT_THROW(Scalar::from_bytes(string_, &handle), ValueError);
}

TEST(Strings, ThreadsMakeAndDropTheSameTextAtOnce) {
  const std::size_t before = interned_count();
  const Texts texts = numbered("shared ", 200);
  const Array shared = strings_of(texts);
  on_threads([&](int number) {
    for (int round = 0; round < 20; ++round) {
      const std::string& wanted = texts[round + number];
      EXPECT_EQ(argmax(shared == Scalar::from_text(wanted)).item<int>(), round + number);
      EXPECT_EQ(strings_of(texts).to_strings(), texts);
      EXPECT_EQ(shared[{round + number}].item().to_string(), wanted);
    }
  });
  EXPECT_EQ(interned_count(), before);
}

TEST(ConfigScope, HoldsForItsThreadAndTheWorkersOfItsEvaluations) {
  const Config before = config();
  std::latch all_inside(kThreads);
  on_threads([&](int number) {
    const std::int64_t memory = (64 + number) << 20;
    const ConfigScope scope({.threads = 3, .memory = memory});
    all_inside.arrive_and_wait();
    const auto fill = [](const Block& out, const Window&) {
      std::ranges::fill(out.values<std::int64_t>(), config().memory);
    };
    const Array seen = generate(fill, {1000}, int64, {.block_shape = Shape{10}});
    EXPECT_THAT(seen.to_vector<std::int64_t>(), testing::Each(memory));
  });
  EXPECT_EQ(config().memory, before.memory);
  EXPECT_THROW(ConfigScope({.threads = 0}), ValueError);
  EXPECT_EQ(config().threads, before.threads);
}

TEST(OpenFiles, ThreadsReadMoreFilesThanStayOpen) {
  constexpr int kFiles = 40;
  const TemporaryFolder folder;
  const std::string first = folder.path() + "/first.zip";
  arange(10).save(first);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{kFiles, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  std::vector<Array> arrays;
  for (int i = 0; i < kFiles; ++i) {
    const std::string path = folder.path() + "/" + std::to_string(i) + ".zip";
    std::filesystem::copy_file(first, path);
    arrays.push_back(open_array(path));
  }
  on_threads([&](int) {
    const ConfigScope scope({.threads = 2, .memory = 64 << 20});
    EXPECT_EQ(sum(stack(arrays)).item<int>(), kFiles * 45);
  });
  setrlimit(RLIMIT_NOFILE, &usual);
}

}  // namespace
}  // namespace chunkwise
