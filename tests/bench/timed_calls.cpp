// The C++ side of the race `breadth-programs`. The arguments are .npy files, which become operands
// in compressed memory. Each line of the input is a count of calls, a path for the result or "-",
// and an expression. The answer is the seconds of the fastest call.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <limits>
#include <span>

#include "chunkwise/chunkwise.hpp"

namespace cw = chunkwise;

int main(int count, char** arguments) try {
  cw::Operands operands;
  for (const std::filesystem::path path : std::span(arguments, count).subspan(1)) {
    operands.emplace(path.stem(), cw::open_array(path).compute());
  }
  std::string path;
  std::string text;
  for (int calls = 0; std::getline(std::cin >> calls >> path >> std::ws, text);) {
    std::chrono::duration<double> best(std::numeric_limits<double>::infinity());
    for (; calls > 0; --calls) {
      const auto start = std::chrono::steady_clock::now();
      const cw::Array result = cw::expr(text, operands).compute();
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
      if (path != "-") result.save(path, {.overwrite = true});
    }
    std::cout << best.count() << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
