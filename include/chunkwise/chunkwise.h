/* chunkwise for C and, through the module in c/chunkwise.f90, for Fortran. Link chunkwise_c.
 *
 * A function that returns `int` returns CHUNKWISE_OK or one of the errors below, and then sets a
 * handle that it was to make to null. `options` is null or the JSON text of an object, whose keys
 * are the keywords of the same call in Python. A communicator is its Fortran handle: in C, pass
 * MPI_Comm_c2f(comm). Axes and positions count from 0. */

#ifndef CHUNKWISE_H
#define CHUNKWISE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  CHUNKWISE_OK = 0,
  CHUNKWISE_VALUE_ERROR = 1,
  CHUNKWISE_TYPE_ERROR = 2,
  CHUNKWISE_INDEX_ERROR = 3,
  CHUNKWISE_KEY_ERROR = 4,
  CHUNKWISE_OVERFLOW_ERROR = 5,
  CHUNKWISE_IO_ERROR = 6, /* errno is set too. */
  CHUNKWISE_DATA_ERROR = 7,
  CHUNKWISE_STALE_ERROR = 8,
  CHUNKWISE_OTHER_ERROR = 9
};

/* Why this thread's last failed call failed. Valid until another fails. */
const char* chunkwise_message(void);

/* Options: threads, memory, temp_dir. */
int chunkwise_configure(const char* options);

enum { CHUNKWISE_MAX_AXES = 32, CHUNKWISE_C_ORDER = 0, CHUNKWISE_FORTRAN_ORDER = 1 };

/* Dense values in the caller's memory. In Fortran order, the first axis varies fastest. */
typedef struct chunkwise_buffer {
  char name[128]; /* Of the array, for the calls on a run. */
  void* data;
  char dtype[32]; /* NumPy's name, such as "float64". */
  int32_t order;
  int32_t ndim;
  int64_t shape[CHUNKWISE_MAX_AXES];
} chunkwise_buffer;

/* Arrays and expressions. An expression keeps its operands alive. */

typedef struct chunkwise_array chunkwise_array;

/* Options: decode, missing, concat. */
int chunkwise_open(const char* path, const char* options, chunkwise_array** array);
/* A live, read-only view of memory, which must outlast it and the expressions made of it. */
int chunkwise_wrap(const chunkwise_buffer* buffer, chunkwise_array** array);
/* A lazy expression, such as "sqrt(u**2 + v**2)" with the names "u v" and two operands. */
int chunkwise_expr(const char* text, const char* names, int32_t count,
                   chunkwise_array* const* operands, chunkwise_array** array);
/* Sets the dtype, ndim and shape of `buffer` to the array's. */
int chunkwise_describe(const chunkwise_array* array, chunkwise_buffer* buffer);
/* Evaluates into a buffer of the array's shape, converting to the buffer's dtype. */
int chunkwise_evaluate(const chunkwise_array* array, const chunkwise_buffer* buffer);
/* Options: name, dims, attrs, format, overwrite, and the layout: chunk_shape, block_shape, codec,
 * favor, keep_bits. */
int chunkwise_save(const chunkwise_array* array, const char* path, const char* options);
/* The same two, with the work shared among the ranks of `comm`. Each rank's buffer gets it all. */
int chunkwise_evaluate_together(const chunkwise_array* array, const chunkwise_buffer* buffer,
                                int comm);
int chunkwise_save_together(const chunkwise_array* array, const char* path, const char* options,
                            int comm);
/* Like the other functions that free a handle, it takes null too. */
void chunkwise_array_free(chunkwise_array* array);

/* Collective I/O, as in mpi.hpp. A call that takes buffers takes one for each box that this rank
 * holds of each array, in the order of the boxes. To a run, a rank that has no box of an array
 * names it with a buffer whose ndim is CHUNKWISE_NO_BOX. */

enum { CHUNKWISE_NO_BOX = -1 };

typedef struct chunkwise_team chunkwise_team;
typedef struct chunkwise_part chunkwise_part;
typedef struct chunkwise_run chunkwise_run;

/* Options: servers, dedicated, max_message_bytes. `compute_comm` may be null. It gets a new
 * communicator of the compute ranks, for the caller to free, or MPI_COMM_NULL on a server. */
int chunkwise_team_create(int comm, const char* options, chunkwise_team** team, int* compute_comm);
/* This process alone, with no MPI. */
int chunkwise_team_create_alone(chunkwise_team** team);
/* Among the compute ranks. The rank is -1 on a dedicated server, which is to call serve. */
int chunkwise_team_rank(const chunkwise_team* team, int32_t* rank, int32_t* size);
int chunkwise_team_serve(chunkwise_team* team);

/* Each of `spread` is one of these two, or else the length of the runs of a cyclic axis. */
enum { CHUNKWISE_WHOLE = 0, CHUNKWISE_BLOCK = -1 };
/* Options: ghosts, grid. */
int chunkwise_team_distribute(chunkwise_team* team, int32_t ndim, const int64_t* shape,
                              const int64_t* spread, const char* options, chunkwise_part** part);
/* `starts` and `shapes` have `ndim` numbers for each of this rank's boxes. Options: ghosts. */
int chunkwise_team_boxes(chunkwise_team* team, int32_t ndim, const int64_t* shape, int32_t count,
                         const int64_t* starts, const int64_t* shapes, const char* options,
                         chunkwise_part** part);
/* Where a box starts, and its shape without and with ghost cells. Any of the three may be null. */
int chunkwise_part_box(const chunkwise_part* part, int32_t box, int64_t* start, int64_t* shape,
                       int64_t* padded_shape);
/* The global positions along an axis of a box: as many as the box's extent. */
int chunkwise_part_indices(const chunkwise_part* part, int32_t box, int32_t axis, int64_t* indices);
void chunkwise_part_free(chunkwise_part* part);

/* Options: dtype, dims, attrs, overwrite, and the layout. */
int chunkwise_team_write(chunkwise_team* team, const char* path, const chunkwise_part* part,
                         int32_t count, const chunkwise_buffer* buffers, const char* options);
int chunkwise_team_read(chunkwise_team* team, const char* path, const chunkwise_part* part,
                        int32_t count, const chunkwise_buffer* buffers);
/* Both free the team. Leaving is not collective: the other ranks' next call fails. */
int chunkwise_team_close(chunkwise_team* team);
void chunkwise_team_leave(chunkwise_team* team, const char* reason);

/* Options: keep. */
int chunkwise_run_open(chunkwise_team* team, const char* path, const char* options,
                       chunkwise_run** run);
/* Options: dtype, dims, attrs, and the layout. Floats are packed into an integer dtype by the attrs
 * scale_factor, add_offset and _FillValue. */
int chunkwise_run_define(chunkwise_run* run, const char* name, const chunkwise_part* part,
                         const char* options);
/* Sets `found` to 1 and `step` to the checkpoint's, or `found` to 0. Options: step. With no
 * buffers, that step needs no checkpoint: the time steps up to it are kept, and it counts as found.
 * Rank 0 prints warnings to stderr. */
int chunkwise_run_restart(chunkwise_run* run, int32_t count, const chunkwise_buffer* buffers,
                          const char* options, int32_t* found, int64_t* step);
/* The attributes of the checkpoint that the run restarted from, as JSON. The run owns the text. */
const char* chunkwise_run_attrs(const chunkwise_run* run);
/* Appends any defined arrays. Further calls for the same step may add others. `time` may be null. */
int chunkwise_run_timestep(chunkwise_run* run, int64_t step, int32_t count,
                           const chunkwise_buffer* buffers, const double* time);
/* `time` may be null. It gets NaN if the step has none. */
int chunkwise_run_read_timestep(chunkwise_run* run, int64_t step, int32_t count,
                                const chunkwise_buffer* buffers, double* time);
/* Options: attrs. */
int chunkwise_run_checkpoint(chunkwise_run* run, int64_t step, int32_t count,
                             const chunkwise_buffer* buffers, const char* options);
int chunkwise_run_wait(chunkwise_run* run);
/* Both free the run. Abandoning is not collective, and may lose the last time steps. */
int chunkwise_run_close(chunkwise_run* run);
void chunkwise_run_abandon(chunkwise_run* run);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
