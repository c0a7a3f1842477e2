#include "chunkwise/functions.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "chunkwise/creation.hpp"
#include "chunkwise/expr.hpp"

namespace chunkwise {
namespace {

using testing::ElementsAre;

TEST(Udf, TakesItsTypesFromALambdaAndServesStrings) {
  const UserFunction pick = udf("pick", [](bool on, std::int64_t n) { return on ? 0.5F * n : 0; });
  EXPECT_EQ(pick({true, arange(3)}).dtype(), float32);
  EXPECT_THROW(pick({true, 0.5}), TypeError);

  EXPECT_THAT(register_function("mine", "pick", pick).functions(), ElementsAre("pick"));
  const Array result = expr("mine.pick(n > 1, n) + 1", {{"n", arange(4)}});
  unregister("mine");
  EXPECT_THAT(result.to_vector<float>(), ElementsAre(1, 1, 2, 2.5));
  EXPECT_TRUE(libraries().empty());
}

TEST(Udf, AnExceptionReachesTheCaller) {
  const UserFunction checked = udf("checked", [](std::int64_t n) { return std::vector{1}.at(n); });
  EXPECT_THROW(checked({arange(100'000)}).to_vector<int>(), std::out_of_range);
}

TEST(MapBlocks, TrimsTheHalo) {
  const auto add_neighbours = [](const Block& out, std::span<const Block> inputs, const Window&) {
    const auto x = inputs[0].values<const std::int64_t>();
    for (std::size_t i = 1; i + 1 < x.size(); ++i)
      out.values<std::int64_t>()[i] = x[i - 1] + x[i + 1];
  };
  const Array sums = map_blocks(add_neighbours, {arange(5)},
                                {.halo = {1}, .boundary = {"wrap"}, .block_shape = Shape{2}});
  EXPECT_THAT(sums.to_vector<int>(), ElementsAre(5, 2, 4, 6, 3));
  EXPECT_THROW(map_blocks(add_neighbours, {ones({3})}).to_vector<int>(), TypeError);
}

class Generate : public testing::Test {
 protected:
  /// Each element is 100 times the start of its chunk, plus the number of its block in that.
  Array numbered(std::int64_t failing_start) {
    const auto fill = [=](const Block& out, const Window& window, GeneratorState& state) {
      if (window.start[0] == failing_start) throw std::domain_error("no");
      std::ranges::fill(out.values<std::int64_t>(), std::any_cast<std::int64_t>(state.block));
    };
    GenerateOptions options{.chunk_shape = Shape{4}, .block_shape = Shape{2}};
    options.set_up_chunk = [this](const Window& chunk) {
      ++open_;
      return 100 * chunk.start[0];
    };
    options.set_up_block = [this](const Window&, GeneratorState& state) {
      ++open_;
      return std::any_cast<std::int64_t&>(state.chunk)++;
    };
    options.tear_down_chunk = options.tear_down_block = [this](auto&, auto&) { ++closed_; };
    return generate(fill, {9}, int64, options);
  }

  std::atomic<int> open_ = 0;
  std::atomic<int> closed_ = 0;
};

TEST_F(Generate, SetsUpAndTearsDownEachChunkAndBlockOnce) {
  EXPECT_THAT(numbered(-1).to_vector<int>(), ElementsAre(0, 0, 1, 1, 400, 400, 401, 401, 800));
  EXPECT_EQ(open_, 3 + 5);
  EXPECT_EQ(closed_, 3 + 5);
  EXPECT_EQ(numbered(-1)[{7}].item<int>(), 401);
}

TEST_F(Generate, TearsDownAfterAnException) {
  EXPECT_THROW(numbered(6).to_vector<int>(), std::domain_error);
  EXPECT_GE(open_, 3);
  EXPECT_EQ(closed_, open_);
}

TEST(GenerateWithoutState, CutsTheLastBlock) {
  const auto count = [](const Block& out, const Window& window) {
    const auto values = out.values<double>();
    std::iota(values.begin(), values.end(), 10 * window.shape[0]);
  };
  EXPECT_THAT(generate(count, {5}, float64, {.block_shape = Shape{3}}).to_vector<int>(),
              ElementsAre(30, 31, 32, 20, 21));
}

}  // namespace
}  // namespace chunkwise
