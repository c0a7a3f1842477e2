#include "format/netcdf/writing/final_check.hpp"

#include <utility>

#include "base/fail.hpp"
#include "format/netcdf/hdf5/reading.hpp"
#include "format/netcdf/variable.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

hsize_t stored_chunks(hid_t dataset) {
  // A scalar is stored as one piece with no index.
  if (shape_of(dataset).empty()) return H5Dget_storage_size(dataset) != 0 ? 1 : 0;
  hsize_t count = 0;
  check(H5Dget_num_chunks(dataset, Id(H5Dget_space(dataset)), &count));
  return count;
}

void check_variable(hid_t root, const NewVariable& variable) {
  const Id dataset(H5Dopen2(root, variable.key.c_str(), H5P_DEFAULT));
  const Coords shape = shape_of(dataset);
  const hsize_t chunks = stored_chunks(dataset);
  if (shape != variable.shape || std::cmp_not_equal(chunks, variable.chunks)) {
    fail<DataError>("it has the shape {} and {} chunks, not {} and {}", to_string(shape), chunks,
                    to_string(variable.shape), variable.chunks);
  }
}

}  // namespace

void check_finished_file(const std::string& path,
                         const std::vector<std::shared_ptr<NewVariable>>& variables) {
  naming_path("the new file does not read back, and was discarded", [&] {
    const ReadFile file(locate(path));
    const Lock lock;
    const ReadFile::Object root = file.open(file.root());
    for (const std::shared_ptr<NewVariable>& variable : variables) {
      naming_path(variable->key, [&] { check_variable(root, *variable); });
    }
  });
}

}  // namespace chunkwise::internal::hdf5
