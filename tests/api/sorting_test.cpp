#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "chunkwise/chunkwise.hpp"

namespace cw = chunkwise;

namespace {

using Numbers = std::vector<std::int64_t>;

Numbers numbers(const cw::Array& a) { return a.to_vector<std::int64_t>(); }

cw::Array sample() { return cw::asarray(Numbers{3, 0, 3, 1, 7, 0}, {2, 3}); }

TEST(Sorting, RanksAndGroupsComeWithTheMainHeader) {
  EXPECT_EQ(numbers(cw::rankdata(sample(), {.method = "min"})), (Numbers{4, 1, 4, 3, 6, 1}));
  const cw::GroupReduceOptions options{.axis = 1, .groups = 2};
  EXPECT_EQ(numbers(cw::group_reduce(sample(), cw::asarray(Numbers{1, 0, 1}, {3}), "sum", options)),
            (Numbers{0, 6, 7, 1}));
}

TEST(Sorting, GoesAlongTheLastAxisUnlessToldOtherwise) {
  const cw::Array a = sample();
  EXPECT_EQ(numbers(cw::sort(a)), (Numbers{0, 3, 3, 0, 1, 7}));
  EXPECT_EQ(numbers(cw::sort(a, {.axis = std::nullopt})), (Numbers{0, 0, 1, 3, 3, 7}));
  const cw::Array order = cw::argsort(a, {.descending = true});
  EXPECT_EQ(numbers(order), (Numbers{0, 2, 1, 1, 0, 2}));
  EXPECT_EQ(numbers(cw::take_along_axis(a, order)), (Numbers{3, 3, 0, 7, 1, 0}));
}

TEST(Sorting, SearchesTakePlainNumbers) {
  EXPECT_EQ(cw::searchsorted(cw::arange(5), 2.5).item<int>(), 3);
  EXPECT_EQ(numbers(cw::isin(sample(), 3)), (Numbers{1, 0, 1, 0, 0, 0}));
}

TEST(Sorting, UniqueGivesWhatWasAskedFor) {
  const cw::Unique all = cw::unique_all(sample());
  EXPECT_EQ(numbers(all.values), (Numbers{0, 1, 3, 7}));
  EXPECT_EQ(numbers(all.indices.value()), (Numbers{1, 3, 0, 4}));
  EXPECT_EQ(numbers(all.inverse_indices.value()), (Numbers{2, 0, 2, 1, 3, 0}));
  EXPECT_EQ(numbers(all.counts.value()), (Numbers{2, 1, 2, 1}));
  EXPECT_FALSE(cw::unique_counts(sample()).indices);
}

}  // namespace
