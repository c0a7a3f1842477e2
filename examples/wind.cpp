// Saves the wind speed of era.zarr's components u and v to wind.zarr, and prints its peak.

#include <chunkwise/chunkwise.hpp>
#include <iostream>

namespace cw = chunkwise;

int main() try {
  cw::Array u = cw::open_array("era.zarr/u"), v = cw::open_array("era.zarr/v");
  cw::Array wind = cw::sqrt(u * u + v * v);
  wind.save("wind.zarr", {.codec = "zstd"});
  double peak = cw::max(wind).item<double>();
  std::cout << peak << '\n';
} catch (const cw::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
