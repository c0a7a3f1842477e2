// The notation of the C++ API: indexing, writes through an index, methods, printing and null
// handles.

#include <gmock/gmock.h>

#include <array>
#include <chunkwise/chunkwise.hpp>
#include <complex>
#include <iomanip>
#include <random>
#include <sstream>
#include <thread>

#include "store/temporary_folder.hpp"

namespace {

namespace cw = chunkwise;
using cw::Array;
using cw::Slice;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<int> ints(const Array& a) { return a.to_vector<int>(); }
Array two_by_three() { return cw::asarray({{1, -2, 3}, {-4, 5, -6}}); }

template <class... Parts>
std::string printed(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// Indexing gives a plain Array, so `auto`, `?:` and lists of arrays need no care.
static_assert(std::is_same_v<decltype(Array()[0]), Array>);
static_assert(std::is_nothrow_move_constructible_v<Array>);
// `row = 0` could mean either a new handle or a write.
static_assert(!std::is_assignable_v<Array&, int>);
static_assert(!std::is_convertible_v<Array, double> && !std::is_convertible_v<Array, bool>);

template <class Second>
concept FollowsAxis = requires(Array a, Second second) { cw::sum(a, {0, second}); };
static_assert(FollowsAxis<bool> && !FollowsAxis<int>);

template <class Values>
concept Wraps = requires(Values&& values) { cw::wrap(std::forward<Values>(values)); };
static_assert(Wraps<std::vector<int>&> && Wraps<std::span<int>> && !Wraps<std::vector<int>>);

TEST(Notation, Indexes) {
  const Array a = two_by_three();
  EXPECT_THAT(ints(a[0]), ElementsAre(1, -2, 3));
  EXPECT_THAT(ints(a[{0}]), ElementsAre(1, -2, 3));
  EXPECT_EQ(int(a(0, 1)), -2);
  EXPECT_EQ(static_cast<double>(a[std::size_t{1}][-1]), -6);
  EXPECT_THAT(ints(a(Slice{}, 1)), ElementsAre(-2, 5));
  EXPECT_THAT(ints(a[a > 0]), ElementsAre(1, 3, 5));
  EXPECT_THAT(ints(a(cw::ellipsis, cw::asarray({2, 0}))), ElementsAre(3, 1, -6, -4));
  EXPECT_EQ(a().shape(), a.shape());
  EXPECT_THROW(static_cast<void>(a(0, 3)), cw::IndexError);
}

TEST(Notation, WritesThroughEachKindOfKeyToEachKindOfArray) {
  const cw::internal::TemporaryFolder folder;
  std::vector<int> memory = ints(two_by_three());
  for (const Array& a : {two_by_three(), two_by_three() + 0, cw::wrap(memory, {2, 3}),
                         two_by_three().save(folder.path() + "/a.zarr")}) {
    a[a < 0] = 0;
    a(0, 0) += 10;
    a[1] -= 1;
    a[1][2] = 7;
    a[a > 5] *= 2;
    EXPECT_THAT(ints(a), ElementsAre(22, 0, 3, -1, 4, 14));
    a[0] = a[1];
    a.transpose()[0] = cw::asarray({8, 9});
    a.oindex({cw::asarray({1}), cw::asarray({1, 2})}) += 100;
    a(0, 1).fill(5);
    EXPECT_THAT(ints(a), ElementsAre(8, 5, 14, 9, 104, 114));
  }
  EXPECT_THAT(memory, ElementsAre(8, 5, 14, 9, 104, 114));
  cw::open_array(folder.path() + "/a.zarr", {.mode = "r+"})(1, 1) = 1;
  cw::wrap(memory)[4] = 1;
  EXPECT_EQ(ints(cw::open_array(folder.path() + "/a.zarr")), memory);
}

TEST(Notation, RandomWritesEqualThoseToAVector) {
  std::mt19937 random(1);
  std::vector<int> expected(40, 1);
  Array a = cw::asarray(expected, {40}, {.block_shape = cw::Shape{7}});
  for (int round = 0; round < 60; ++round) {
    const int at = static_cast<int>(random() % 40);
    const int x = static_cast<int>(random() % 9) + 1;
    const auto where = [&](auto holds, auto change) {
      for (int i = 0; i < 40; ++i) expected[i] = holds(i) ? change(expected[i]) : expected[i];
    };
    if (round % 3 == 0) {
      a[at] ^= x;
      expected[at] ^= x;
    } else if (round % 3 == 1) {
      a[Slice{at, {}, x}] += x;
      where([&](int i) { return i >= at && (i - at) % x == 0; }, [&](int old) { return old + x; });
    } else {
      a[a > at] %= x;
      where([&](int i) { return expected[i] > at; }, [&](int old) { return old % x; });
    }
    ASSERT_EQ(ints(a), expected) << round;
  }
}

TEST(Notation, WritesThroughAMaskOfManyPoints) {
  Array a = cw::arange(1 << 20).compute();
  a[a % 2 == 1] *= -1;
  EXPECT_EQ(a.sum().item<std::int64_t>(), -(1 << 19));
  a[a < 0] = 0;
  EXPECT_TRUE(cw::array_equal(a, cw::arange(1 << 20) * (1 - cw::arange(1 << 20) % 2)));
}

TEST(Notation, HasEachCompoundAssignment) {
  Array a = cw::full({9}, 12);
  a[0] += 5, a[1] -= 5, a[2] *= 5, a[3] %= 5, a[4] &= 5, a[5] |= 5, a[6] ^= 5, a[7] <<= 2;
  a[8] >>= 2;
  EXPECT_THAT(ints(a), ElementsAre(17, 7, 60, 2, 4, 13, 9, 48, 3));
  Array one = cw::asarray({12});
  ((((one %= 7) <<= 3) |= 3) ^= 6) &= 62;
  EXPECT_EQ(int(one >>= 1), ((((12 % 7 << 3) | 3) ^ 6) & 62) >> 1);
  EXPECT_THROW(a[0] /= 2, cw::TypeError);
  Array floats = cw::ones({2});
  floats[1] /= 4;
  EXPECT_THAT(floats.to_vector<double>(), ElementsAre(1, 0.25));
}

TEST(Notation, ThreadsLoseNoUpdateOfAnElement) {
  Array counts = cw::zeros({2}, cw::int32).compute();
  const auto count = [&] {
    for (int i = 0; i < 50; ++i) counts[0] += 1;
  };
  std::thread other(count);
  count();
  other.join();
  EXPECT_THAT(ints(counts), ElementsAre(100, 0));
}

TEST(Notation, ANamedSelectionFollowsNumPy) {
  Array a = two_by_three();
  auto positive = a[a > 0];
  auto element = a(0, 0);
  auto row = a[1];
  positive += 100;
  element += 100;
  row += 10;
  row = a[0];
  EXPECT_THAT(ints(a), ElementsAre(1, -2, 3, 6, 15, 4));
  EXPECT_THAT(ints(positive), ElementsAre(101, 103, 105));
  EXPECT_EQ(int(element), 101);
}

TEST(Notation, AWriteThatWouldBeLostThrows) {
  Array a = two_by_three();
  const auto is_refused = ThrowsMessage<cw::ValueError>(HasSubstr("temporary"));
  EXPECT_THAT([&] { (a + 1) = a; }, is_refused);
  EXPECT_THAT([&] { a.sum() += 1; }, is_refused);
  EXPECT_THAT([&] { (a + 1)[0] = 1; }, is_refused);
  EXPECT_THAT([&] { a.copy()(0, 0) += 1; }, is_refused);
  EXPECT_THAT([&] { a[a > 0][0] = 1; }, is_refused);
  EXPECT_THAT([&] { a[a > 0][Slice{1}][0] *= 2; }, is_refused);
  EXPECT_THAT([&] { a.flatten().fill(0); }, is_refused);
  EXPECT_THAT([&] { Array{a} = a + 1; }, ThrowsMessage<cw::ValueError>(HasSubstr("ellipsis")));
  EXPECT_THROW(cw::broadcast_to(a, {2, 2, 3})[0] = 1, cw::ValueError);
  const std::vector<int> constant{1};
  EXPECT_THROW(cw::wrap(constant)[0] = 2, cw::ValueError);
  EXPECT_TRUE(cw::array_equal(a, two_by_three()));
}

TEST(Notation, MethodsReduce) {
  const Array a = two_by_three();
  EXPECT_EQ(int(a.sum()), -3);
  EXPECT_THAT(ints(a.sum(0)), ElementsAre(-3, 3, -3));
  EXPECT_THAT(ints(a.sum({1})), ElementsAre(2, -5));
  EXPECT_EQ(a.sum({0, 1}).ndim(), 0);
  EXPECT_THAT(a.sum({.axis = 1, .keepdims = true}).shape(), ElementsAre(2, 1));
  EXPECT_THAT(a.sum({.axis = 1}).shape(), ElementsAre(2));
  EXPECT_THAT(a.sum({.keepdims = true}).shape(), ElementsAre(1, 1));
  EXPECT_THAT(ints(cw::stack({a.prod(), a.min(), a.max(), a.argmin(), a.argmax()})),
              ElementsAre(-720, -6, 5, 5, 4));
  EXPECT_EQ(double(a.mean()), -0.5);
  EXPECT_DOUBLE_EQ(double(a.var({.correction = 1})), 17.9);
  EXPECT_DOUBLE_EQ(double(a.std()), std::sqrt(89.5 / 6));
  EXPECT_TRUE((a > 4).any());
  EXPECT_FALSE((a > 4).all());
}

TEST(Notation, OtherMethods) {
  const Array a = two_by_three();
  EXPECT_THAT(ints(a.cumsum(1)), ElementsAre(1, -1, 2, -4, 1, -5));
  EXPECT_THAT(ints(a[0].cumprod()), ElementsAre(1, -2, -6));
  EXPECT_THAT(ints(a.argsort()), ElementsAre(1, 0, 2, 2, 0, 1));
  EXPECT_THAT(ints(a.clip({}, 2)), ElementsAre(1, -2, 2, -4, 2, -6));
  EXPECT_THAT(ints((a[0] * 14).round(-1)), ElementsAre(10, -30, 40));
  EXPECT_THAT(ints(a.dot(cw::transpose(a))), ElementsAre(14, -32, -32, 77));
  EXPECT_THAT(ints(a.take(cw::asarray({4})).repeat(2)), ElementsAre(5, 5));
  EXPECT_THAT(a.reshape(3, 1, -1).swapaxes(0, 2).squeeze().shape(), ElementsAre(2, 3));
  EXPECT_THAT(a.reshape({1, 3, 2}).transpose({1, 0, 2}).shape(), ElementsAre(3, 1, 2));
  EXPECT_THAT(a.reshape({6}).shape(), ElementsAre(6));
  using Complex = std::complex<double>;
  EXPECT_EQ(cw::asarray({Complex(1, 2)}).conj().item<Complex>(), Complex(1, -2));
  const Array copy = a.copy();
  const Array flat = a.flatten();
  a.ravel()[0] = 9;
  EXPECT_THAT(ints(cw::stack({a(0, 0), copy(0, 0), flat[0]})), ElementsAre(9, 1, 1));
}

TEST(Notation, LogicAndComparisons) {
  const Array a = cw::asarray({0, 1, 2, 4});
  EXPECT_THAT(ints(a > 0 && a < 4), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(ints(a && 1), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(ints(!a || a == 2), ElementsAre(1, 0, 1, 0));
  EXPECT_THAT([&] { return bool(a > 0); }, ThrowsMessage<cw::ValueError>(HasSubstr("any()")));
  EXPECT_TRUE(cw::allclose(a, a + 1e-9));
  EXPECT_FALSE(cw::allclose(a, a + 1e-3));
  EXPECT_TRUE(cw::allclose(a, a + 1e-3, {.atol = 1e-2}));
  EXPECT_FALSE(cw::array_equal(a, a[cw::newaxis]));
  EXPECT_FALSE(cw::array_equal(a / a, a / a));
  EXPECT_TRUE(cw::array_equal(a / a, a / a, /*equal_nan=*/true));
}

TEST(Notation, MakesArraysOfLists) {
  EXPECT_EQ(cw::asarray({0.5F}).dtype(), cw::float32);
  EXPECT_EQ(cw::asarray({true, false}).dtype(), cw::bool_);
  EXPECT_THAT(cw::asarray({{1}, {2}}).shape(), ElementsAre(2, 1));
  EXPECT_THAT(cw::asarray({{{1, 2}}, {{3, 4}}}).shape(), ElementsAre(2, 1, 2));
  EXPECT_THAT(cw::asarray(std::vector<double>()).shape(), ElementsAre(0));
  EXPECT_THROW(cw::asarray({{1, 2}, {3}}), cw::ValueError);
  std::array<int, 3> three{1, 2, 3};
  EXPECT_THROW(cw::wrap(three, {2, 2}), cw::ValueError);
  EXPECT_EQ(cw::asarray({.data = three.data(), .dtype = cw::int32, .shape = {2}}).size(), 2);
  EXPECT_EQ(cw::wrap({.data = three.data(), .dtype = cw::int32, .shape = {2}}).size(), 2);
}

TEST(Notation, ReadsIntoASpanOfTheRightSizeAndKind) {
  const Array a = two_by_three();
  std::vector<double> values(6);
  a.read_into(values);
  a[0].read_into(std::span(values).last(3));
  EXPECT_THAT(values, ElementsAre(1, -2, 3, 1, -2, 3));
  EXPECT_THAT([&] { a[1].read_into(values); },
              ThrowsMessage<cw::ValueError>(HasSubstr("3 elements, but the destination has 6")));
  std::array<int, 3> few{};
  EXPECT_THROW(a.read_into(few), cw::ValueError);
  EXPECT_THROW((a[0] / 2).read_into(few), cw::TypeError);
  EXPECT_THROW(a.read_into(std::as_writable_bytes(std::span(few))), cw::ValueError);
  EXPECT_THAT(few, ElementsAre(0, 0, 0));
  a[1].read_into(std::as_writable_bytes(std::span(few)));
  EXPECT_THAT(few, ElementsAre(-4, 5, -6));
}

TEST(Notation, Prints) {
  const Array a = two_by_three();
  EXPECT_EQ(printed(a), "[[ 1 -2  3]\n [-4  5 -6]]");
  EXPECT_EQ(printed(a[0] > 0), "[ True False  True]");
  EXPECT_EQ(printed(a[0] / 3), "[ 0.333333 -0.666667       1.0]");
  EXPECT_EQ(printed(std::fixed, std::setprecision(2), a[0] / 3), "[ 0.33 -0.67  1.00]");
  EXPECT_EQ(printed(cw::asarray({123456.7, 2.0, 0.99999999})), "[123457.     2.0     1.0]");
  EXPECT_EQ(cw::to_string(a(0, 0) / 3), "0.3333333333333333");
  EXPECT_EQ(printed(cw::asarray({std::complex(1.5, 2.0)})), "[1.5+2j]");
  EXPECT_EQ(printed(a.sum(), ' ', a.dtype(), ' ', a.mean().item(), ' ', a[Slice{0, 0}]),
            "-3 int32 -0.5 []");
  EXPECT_EQ(cw::to_string(a.shape()), "(2, 3)");
}

TEST(Notation, PrintingReadsOnlyTheCorners) {
  std::vector<cw::Shape> read;
  const Array huge =
      cw::wrap(cw::ForeignArray{.dtype = cw::int8,
                                .shape = {1'000'000, 1'000'000},
                                .block_shape = cw::Shape{10, 10},
                                .read = [&](const cw::Window& window, void* out) {
                                  read.push_back(window.start);
                                  std::memset(out, window.start[0] == 0 ? 1 : 2, 100);
                                }});
  EXPECT_EQ(printed(huge * 2),
            "[[2 2 2 ... 2 2 2]\n [2 2 2 ... 2 2 2]\n [2 2 2 ... 2 2 2]\n ...\n"
            " [4 4 4 ... 4 4 4]\n [4 4 4 ... 4 4 4]\n [4 4 4 ... 4 4 4]]");
  EXPECT_EQ(read.size(), 4);
}

TEST(Notation, EveryUseOfANullHandleThrows) {
  Array a = two_by_three();
  Array moved = a;
  const Array taken = std::move(moved);
  EXPECT_TRUE(moved.is_null());  // NOLINT(bugprone-use-after-move)
  EXPECT_FALSE(taken.is_null());
  Array null;
  const std::vector<std::function<void()>> uses{[&] { static_cast<void>(null.shape()); },
                                                [&] { static_cast<void>(null.codec()); },
                                                [&] { static_cast<void>(null[0]); },
                                                [&] { static_cast<void>(Array()[0]); },
                                                [&] { static_cast<void>(a[null]); },
                                                [&] { static_cast<void>(null.sum()); },
                                                [&] { static_cast<void>(null.block_count()); },
                                                [&] { static_cast<void>(null.compute()); },
                                                [&] { a + null; },
                                                [&] { a[0] = null; },
                                                [&] { null += 1; },
                                                [&] { Array() = a; },
                                                [&] { null.append(1); },
                                                [&] { null.set_attrs("{}"); },
                                                [&] { null.save("never.zarr"); },
                                                [&] { cw::concat({a, null}); },
                                                [&] { cw::to_bytes(null); },
                                                [&] { cw::expr("x + 1", {{"x", null}}); },
                                                [&] { printed(null); }};
  for (const auto& use : uses) {
    EXPECT_THAT(use, ThrowsMessage<cw::ValueError>(HasSubstr("default-constructed or moved from")));
  }
  null = a;
  EXPECT_EQ(null.size(), 6);

  const cw::internal::TemporaryFolder folder;
  cw::Group group = cw::create_group(folder.path() + "/g.zarr");
  const cw::Group other = std::move(group);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_THROW(static_cast<void>(group.names()), cw::ValueError);
}

}  // namespace
