#pragma once

#include <array>
#include <string_view>

namespace chunkwise::internal {

// How netCDF-4 lies in HDF5. A dimension is a "dimension scale": the dataset of its coordinate
// variable, or else an empty one whose attribute NAME starts with these words.
inline constexpr std::string_view kBareDimension =
    "This is a netCDF dimension but not a netCDF variable.";
/// Before the name of a variable that is called as a dimension is, but is not its coordinate.
inline constexpr std::string_view kNonCoordinatePrefix = "_nc4_non_coord_";
/// A variable lists the scales of its axes, and a scale the axes that use it.
inline constexpr const char* kScaleList = "DIMENSION_LIST";
inline constexpr const char* kReferenceList = "REFERENCE_LIST";
/// The number of a dimension, and those of a variable's dimensions.
inline constexpr const char* kDimensionId = "_Netcdf4Dimid";
inline constexpr const char* kDimensionIds = "_Netcdf4Coordinates";
inline constexpr const char* kProvenance = "_NCProperties";

/// The attributes in which that is kept. A dimension scale has CLASS and NAME too.
inline constexpr auto kBookkeepingAttributes =
    std::to_array<std::string_view>({kScaleList, "DIMENSION_LABELS", kReferenceList, "_nc3_strict",
                                     kDimensionId, kDimensionIds, kProvenance});

/// The dimension of an axis with no name starts so, as in NCZarr.
inline constexpr std::string_view kAnonymousDimension = "_Anonymous_Dim_";

}  // namespace chunkwise::internal
