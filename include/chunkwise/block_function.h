/* The C interface of block functions in a bitcode library. Include it, define a function of type
 * chunkwise_block_function, and compile with `clang -O2 -c -emit-llvm`. Nothing needs linking. */

#ifndef CHUNKWISE_BLOCK_FUNCTION_H
#define CHUNKWISE_BLOCK_FUNCTION_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values of one block, dense and in C order. */
typedef struct chunkwise_block {
  void* data;
  int64_t size;     /* The number of elements. */
  int32_t kind;     /* As in NumPy: 'b' (bool), 'i', 'u' or 'f'. */
  int32_t itemsize; /* In bytes. */
} chunkwise_block;

/* Where the blocks of one call lie. Each list has `ndim` entries. */
typedef struct chunkwise_window {
  int64_t ndim;
  const int64_t* start;   /* Of the blocks' first element; negative inside a leading halo. */
  const int64_t* shape;   /* Of every block, with its halo. */
  const int64_t* strides; /* Of the output, in bytes. */
  const int64_t* array_shape;
} chunkwise_window;

/* A named number. `integer` is exact for bools and integers, and 0 for floats. */
typedef struct chunkwise_param {
  const char* name;
  double real;
  int64_t integer;
} chunkwise_param;

/* Fills `out`, which starts as zeros. A generator has no inputs. `params` ends with an entry whose
 * name is null. Several threads call at once, and no pointer outlives the call.
 * Returns null, or a message of static storage that stops the evaluation with a ValueError. */
typedef const char* chunkwise_block_function(const chunkwise_block* out,
                                             const chunkwise_block* inputs, int32_t input_count,
                                             const chunkwise_window* window,
                                             const chunkwise_param* params);

/* The parameter of that name as a double, or `otherwise` if it was not given. */
static inline double chunkwise_real_param(const chunkwise_param* params, const char* name,
                                          double otherwise) {
  for (; params->name; ++params) {
    if (__builtin_strcmp(params->name, name) == 0) return params->real;
  }
  return otherwise;
}

#ifdef __cplusplus
}
#endif

#endif
