#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/functions.hpp"
#include "chunkwise/storage.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// What another library needs to keep its values in lazy arrays. These serve the adapter for
// xarray, pickles and the command. Unlike the rest of the interface they may change in any release.

/// Evaluates each array into plain memory in C order, sharing their reads.
void read_into(const std::vector<std::pair<Array, void*>>& destinations);

/// An array to be handed over in the boxes of a regular grid.
struct BoxStream {
  Array array;
  Shape box_shape;
  /// Is called once for each box, in any order and from several threads at once, with its values in
  /// C order. They last only as long as the call.
  std::function<void(const Window&, const void*)> visit;
};

/// Values for a part of a Zarr array.
struct Write {
  Array target;
  Key key;
  Array values;
  bool reads_target = true;
  /// Whether the target is new, and has zarr-python's default codec only because none was named.
  /// It may then get a faster one that takes no more room.
  bool may_choose_codec = false;
};

/// Makes the writes and hands over the streams. Those that fill an empty array share their reads
/// with each other and with the streams. Nothing waits for the disk, as the stores' owner does not.
void write_together(const std::vector<Write>& writes, const std::vector<BoxStream>& streams);

/// Gives their values to the variables that another library has defined in a local netCDF-4 file,
/// which it has closed. Each comes after its path in the file. They share their reads, and are
/// compressed on all threads. Returns false, with no values written, if that library must do it.
bool fill_netcdf(const std::string& path,
                 const std::vector<std::pair<std::string, Array>>& variables);

/// The JSON text of how a stored array lies in its file: for Zarr its metadata without the
/// attributes, and for netCDF its "place", "unlimited" dimensions, "filters" and "chunks". Else
/// empty.
std::string storage_of(const Array& stored);

/// What `open` gives for each path, read-only. It reads many headers at once.
std::vector<Group::Member> open_each(const std::vector<std::string>& paths,
                                     const OpenOptions& options);

/// An array, and the extents of the pieces into which its first axes are cut.
struct Pieces {
  Array array;
  Shape piece;
};

/// The lazy array of `shape` in which `function` makes each piece from the operands' pieces that
/// have the same numbers. An operand's axis of extent 1 serves all numbers. Unlike in `map_blocks`,
/// the blocks differ in shape, and the window is that of the result's piece.
Array map_pieces(BlockFunction function, const std::vector<Pieces>& operands, const Shape& shape,
                 const Shape& piece, DType dtype);

/// Chunks that line up with those of the array's main operand, or else a default for its shape.
Shape natural_chunk_shape(const Array& array);

/// A lazy array with the same values, dims and attributes. Wrapped memory is copied, so that later
/// writes to it do not show, and nothing else is read.
Array lazy_copy(const Array& array);

/// What evaluating an array reads, other than memory.
struct Reads {
  /// The stored arrays, each by its absolute path or URL.
  std::vector<std::string> paths;
  /// The `read` of each ForeignArray.
  std::vector<std::function<void(const Window&, void*)>> foreign;
  /// Users' functions on blocks, which may read anything.
  std::vector<BlockFunction> functions;
};

Reads reads_of(const Array& array);

/// Evaluates the arrays, sharing their reads, so that their operands may be overwritten. What does
/// not fit a quarter of the budget goes into temporary files.
std::vector<Array> set_aside(const std::vector<Array>& arrays);

/// `Array::update` that is lazy on slices too, and changes neither a file nor wrapped memory.
/// Returns `target` if that has changed, along with the array that it is a slice of. Where that
/// cannot be, as through a reshape, returns the new values as an independent array.
Array updated(Array target, const std::string& function, const Operand& value);

/// Makes `target`, and the array that it is a slice of, show `values` from now on. It changes
/// neither a file nor wrapped memory, nor what `target` is any other kind of view of.
void show_instead(const Array& target, const Array& values);

/// What identifies the array's present values, for as long as an expression holds them, and a count
/// that rises when another expression is made of them or of the array that it is a view of.
std::pair<std::uintptr_t, std::int64_t> graph_state(const Array& array);

/// The same values, which are about to be packed. Evaluating them throws ValueError where `fits`
/// is false.
Array checked_for_packing(const Array& values, const Array& fits);

/// The name of the format in which `save` would write, given its option `format`. Empty for a zip.
std::string format_of_save(const std::string& path, const std::string& format);

/// Whether the option `codec` may change values, and whether it cannot be stored.
bool codec_is_lossy(const std::string& codec);
bool codec_is_memory_only(const std::string& codec);

/// What the CF attributes of `stored` make of its values, as `dtype`, with no dims or attributes.
/// Missing values are NaN, or in int64 the count of NaT.
Array cf_decoded(const Array& stored, DType dtype);

/// The dtypes of numeric attributes, by name, as far as they were stored or given.
std::map<std::string, DType> attr_dtypes(const Group::Member& stored);

}  // namespace chunkwise
#pragma GCC visibility pop
