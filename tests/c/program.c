/* Run on any number of ranks, in a folder with u.zarr and v.zarr. test_c.py checks what it writes. */

#include <chunkwise/chunkwise.h>
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                     \
  if (!(condition)) {                                                        \
    fprintf(stderr, "line %d failed: %s\n", __LINE__, chunkwise_message()); \
    MPI_Abort(MPI_COMM_WORLD, 1);                                            \
  }
#define OK(call) CHECK((call) == CHUNKWISE_OK)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(chunkwise_message(), words))

enum { ROWS = 6, COLUMNS = 10 };

static int world;
static int rank;

static void evaluate(void) {
  chunkwise_array* operands[2];
  chunkwise_array* sum;
  OK(chunkwise_configure("{\"threads\": 2, \"memory\": \"64MiB\"}"));
  OK(chunkwise_open("u.zarr", NULL, &operands[0]));
  OK(chunkwise_open("v.zarr", "{\"decode\": false}", &operands[1]));
  OK(chunkwise_expr("u + 2 * v", "u, v", 2, operands, &sum));
  chunkwise_array_free(operands[0]);
  chunkwise_array_free(operands[1]);

  chunkwise_buffer rows = {0};
  double by_rows[ROWS][COLUMNS];
  OK(chunkwise_describe(sum, &rows));
  CHECK(!strcmp(rows.dtype, "float64") && rows.ndim == 2 && rows.shape[1] == COLUMNS);
  rows.data = by_rows;
  OK(chunkwise_evaluate(sum, &rows));
  int32_t by_columns[COLUMNS][ROWS];
  chunkwise_buffer columns = {"", by_columns, "int32", CHUNKWISE_FORTRAN_ORDER, 2, {ROWS, COLUMNS}};
  OK(chunkwise_evaluate_together(sum, &columns, world));
  CHECK(by_rows[2][3] == 25 && by_columns[3][2] == 25);
  OK(chunkwise_save_together(sum, "sum.zarr", "{\"chunk_shape\": [2, 5], \"dims\": [\"y\", \"x\"]}",
                             world));

  chunkwise_array* wrapped;
  OK(chunkwise_wrap(&columns, &wrapped));
  if (rank == 0) OK(chunkwise_save(wrapped, "wrapped.zarr", "{\"attrs\": {\"units\": \"K\"}}"));

  chunkwise_array* none = sum;
  FAILS(chunkwise_open("absent.zarr", NULL, &none), CHUNKWISE_IO_ERROR, "absent.zarr");
  CHECK(errno == ENOENT && none == NULL);
  FAILS(chunkwise_open(NULL, NULL, &none), CHUNKWISE_VALUE_ERROR, "path is null");
  FAILS(chunkwise_expr("a +", "a", 1, &sum, &none), CHUNKWISE_VALUE_ERROR, "^");
  FAILS(chunkwise_expr("a[9]", "a", 1, &sum, &none), CHUNKWISE_INDEX_ERROR, "9");
  FAILS(chunkwise_expr("a", "a b", 1, &sum, &none), CHUNKWISE_VALUE_ERROR, "2 names");
  FAILS(chunkwise_save(sum, "x.zarr", "{codec"), CHUNKWISE_VALUE_ERROR, "JSON");
  FAILS(chunkwise_save(sum, "x.zarr", "{\"chunks\": 2}"), CHUNKWISE_TYPE_ERROR, "chunk_shape");
  FAILS(chunkwise_save(sum, "x.zarr", "{\"overwrite\": 1}"), CHUNKWISE_TYPE_ERROR, "true or false");
  FAILS(chunkwise_save_together(sum, "x.zarr", rank == 1 ? "[]" : NULL, world),
        CHUNKWISE_TYPE_ERROR, "rank 1");
  rows.shape[0] = 1;
  FAILS(chunkwise_evaluate(sum, &rows), CHUNKWISE_VALUE_ERROR, "(1, 10)");
  chunkwise_array_free(wrapped);
  chunkwise_array_free(sum);
}

static void simulate(chunkwise_team* team) {
  const int64_t shape[] = {ROWS, COLUMNS};
  const int64_t spread[] = {CHUNKWISE_BLOCK, CHUNKWISE_WHOLE};
  chunkwise_part* part;
  FAILS(chunkwise_team_distribute(team, 2, shape, spread, NULL, rank == 1 ? NULL : &part),
        CHUNKWISE_VALUE_ERROR, "rank 1: the place for the result");
  OK(chunkwise_team_distribute(team, 2, shape, spread, NULL, &part));
  float values[ROWS * COLUMNS];
  chunkwise_buffer t = {"t", values, "float32", CHUNKWISE_C_ORDER, 2, {0}};
  int64_t start[2];
  OK(chunkwise_part_box(part, 0, start, t.shape, NULL));
  const int64_t count = t.shape[0] * COLUMNS;

  chunkwise_run* run;
  int32_t found;
  int64_t step;
  OK(chunkwise_run_open(team, "run.zarr", "{\"keep\": 1}", &run));
  OK(chunkwise_run_define(run, "t", part, "{\"dims\": [\"y\", \"x\"], \"codec\": \"zstd\"}"));
  OK(chunkwise_run_restart(run, 1, &t, NULL, &found, &step));
  CHECK(!found);
  for (step = 0; step < 3; ++step) {
    const double time = 0.5 * (double)step;
    for (int64_t i = 0; i < count; ++i) values[i] = (float)(100 * step + start[0] * COLUMNS + i);
    OK(chunkwise_run_timestep(run, step, 1, &t, &time));
  }
  OK(chunkwise_run_checkpoint(run, 2, 1, &t, "{\"attrs\": {\"dt\": 0.5}}"));
  OK(chunkwise_run_wait(run));
  double time;
  OK(chunkwise_run_read_timestep(run, 1, 1, &t, &time));
  CHECK(time == 0.5 && values[0] == (float)(100 + start[0] * COLUMNS));
  OK(chunkwise_run_close(run));

  OK(chunkwise_run_open(team, "run.zarr", NULL, &run));
  OK(chunkwise_run_define(run, "t", part, "{\"dims\": [\"y\", \"x\"], \"codec\": \"zstd\"}"));
  OK(chunkwise_run_restart(run, 1, &t, NULL, &found, &step));
  CHECK(found && step == 2 && values[0] == (float)(200 + start[0] * COLUMNS));
  CHECK(strstr(chunkwise_run_attrs(run), "dt"));
  OK(chunkwise_run_close(run));

  int32_t member;
  int32_t members;
  OK(chunkwise_team_rank(team, &member, &members));
  FAILS(chunkwise_team_write(team, "once.zarr", part, 1, &t, member == 0 ? "{\"x\": 1}" : NULL),
        CHUNKWISE_TYPE_ERROR, "unknown option 'x'");
  OK(chunkwise_team_write(team, "once.zarr", part, 1, &t, NULL));
  chunkwise_part_free(part);

  /* The first rank holds it all, as two boxes, and the others nothing. */
  const int64_t starts[] = {0, 0, 1, 0};
  const int64_t shapes[] = {1, COLUMNS, ROWS - 1, COLUMNS};
  const int32_t boxes = member == 0 ? 2 : 0;
  const chunkwise_buffer both[] = {
      {"", values, "float32", CHUNKWISE_C_ORDER, 2, {1, COLUMNS}},
      {"", values + COLUMNS, "float32", CHUNKWISE_C_ORDER, 2, {ROWS - 1, COLUMNS}}};
  OK(chunkwise_team_boxes(team, 2, shape, boxes, starts, shapes, NULL, &part));
  OK(chunkwise_team_read(team, "once.zarr", part, boxes, both));
  if (member == 0) {
    int64_t rows[ROWS - 1];
    OK(chunkwise_part_indices(part, 1, 0, rows));
    CHECK(rows[0] == 1 && values[ROWS * COLUMNS - 1] == 259);
  }
  chunkwise_part_free(part);
}

int main(int argc, char** argv) {
  chunkwise_team* team;
  if (chunkwise_team_create(0, NULL, &team, NULL) != CHUNKWISE_VALUE_ERROR) return 1;
  if (chunkwise_team_create_alone(&team) || chunkwise_team_close(team)) return 1;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  world = MPI_Comm_c2f(MPI_COMM_WORLD);
  evaluate();

  int compute;
  int32_t member;
  int32_t members;
  FAILS(chunkwise_team_create(world, rank == 2 ? "{" : NULL, &team, NULL), CHUNKWISE_VALUE_ERROR,
        "rank 2");
  FAILS(chunkwise_team_create(world, NULL, rank == 2 ? NULL : &team, NULL), CHUNKWISE_VALUE_ERROR,
        "rank 2: the place for the result");
  OK(chunkwise_team_create(world, "{\"dedicated\": true}", &team, &compute));
  OK(chunkwise_team_rank(team, &member, &members));
  CHECK((member < 0) == (MPI_Comm_f2c(compute) == MPI_COMM_NULL));
  if (member < 0) {
    OK(chunkwise_team_serve(team));
  } else {
    simulate(team);
  }
  OK(chunkwise_team_close(team));
  MPI_Finalize();
  return 0;
}
