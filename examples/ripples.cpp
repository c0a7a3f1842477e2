// Generates ripples, sin(row / 20) * cos(column / 30), block by block into ripples.zarr. The
// cosines are the same in every row, so each chunk computes them once, when it is set up.

#include <chunkwise/chunkwise.hpp>
#include <cmath>
#include <iostream>

namespace cw = chunkwise;

namespace {

struct Cosines {
  std::int64_t first_column;
  std::vector<double> values;
};

std::any tabulate(const cw::Window& chunk) {
  Cosines cosines{chunk.start[1], {}};
  for (std::int64_t column = 0; column < chunk.shape[1]; ++column) {
    cosines.values.push_back(std::cos(static_cast<double>(chunk.start[1] + column) / 30));
  }
  return cosines;
}

void fill(const cw::Block& out, const cw::Window& window, cw::GeneratorState& state) {
  const auto& cosines = std::any_cast<const Cosines&>(state.chunk);
  const double* across = &cosines.values[window.start[1] - cosines.first_column];
  double* next = out.values<double>().data();
  for (std::int64_t row = 0; row < window.shape[0]; ++row) {
    const double sine = std::sin(static_cast<double>(window.start[0] + row) / 20);
    for (std::int64_t column = 0; column < window.shape[1]; ++column) {
      *next++ = sine * across[column];
    }
  }
}

}  // namespace

int main() try {
  const cw::Shape chunk{512, 512};
  const cw::Array ripples = cw::generate(fill, {1000, 1500}, cw::float64,
                                         {.chunk_shape = chunk, .set_up_chunk = tabulate});
  const cw::Array saved = ripples.save("ripples.zarr", {.chunk_shape = chunk});
  std::cout << cw::max(saved).item<double>() << '\n';
} catch (const cw::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
