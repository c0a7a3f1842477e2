/* A library of scalar functions: clang-19 -O2 -c -emit-llvm geo.c -o geo.bc */

#include <math.h>

static double radians(double degrees) { return degrees * (M_PI / 180); }

static double haversine(double angle) {
  const double half = sin(angle / 2);
  return half * half;
}

/* The great-circle distance in km between two places, whose coordinates are in degrees. */
double distance(double lat1, double lon1, double lat2, double lon2) {
  const double earth_radius = 6371;
  const double h = haversine(radians(lat2 - lat1)) +
                   cos(radians(lat1)) * cos(radians(lat2)) * haversine(radians(lon2 - lon1));
  return 2 * earth_radius * asin(sqrt(h > 1 ? 1 : h));
}
