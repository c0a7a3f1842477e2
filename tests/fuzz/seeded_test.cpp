// A short run of each target with no fuzzing engine, so that it needs no build of its own.

#include <gtest/gtest.h>

#include <random>

#include "chunkwise/error.hpp"
#include "targets.hpp"

namespace chunkwise::fuzz {
namespace {

std::string mutated(const std::vector<std::string>& seeds, std::mt19937& random) {
  std::string input = seeds[random() % seeds.size()];
  for (auto changes = 1 + random() % 3; changes > 0 && !input.empty(); --changes) {
    const std::size_t at = random() % input.size();
    const std::string& other = seeds[random() % seeds.size()];
    switch (random() % 4) {
      case 0:
        input[at] = static_cast<char>(input[at] ^ (1 << random() % 8));
        break;
      case 1:
        input[at] = static_cast<char>(random());
        break;
      case 2:
        input.erase(at, random() % 8);
        break;
      default:
        const std::size_t from = random() % other.size();
        input.insert(at, other, from, random() % 16);
    }
  }
  return input;
}

class Fuzz : public testing::TestWithParam<const Target*> {};

TEST_P(Fuzz, SeedsAreAcceptedAndMutationsFailOnlyWithOurErrors) {
  const std::vector<std::string> seeds = GetParam()->seeds();
  for (const std::string& seed : seeds) EXPECT_NO_THROW(GetParam()->run(seed)) << seed;
  std::mt19937 random(0);
  int refused = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::string input = mutated(seeds, random);
    try {
      GetParam()->run(input);
    } catch (const Error&) {
      ++refused;
    } catch (const std::exception& fault) {
      FAIL() << fault.what() << " for " << testing::PrintToString(input);
    }
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzz, testing::ValuesIn(kTargets),
                         [](const auto& test) { return std::string(test.param->name); });

}  // namespace
}  // namespace chunkwise::fuzz
