! Run on any number of ranks. test_c.py checks what it writes.
program steps
  use mpi
  use chunkwise
  implicit none
  integer(c_int64_t), parameter :: extents(2) = [4, 9]
  integer(c_int64_t) :: start(2), own(2), i, j, step
  integer(c_int32_t) :: found
  integer :: compute, ignored
  real(c_double), allocatable, target :: u(:, :)
  real(c_double), target :: sums(extents(1))
  complex(c_float_complex), target :: waves(2) = [(1, 2), (3, -4)]
  type(c_ptr) :: team, part, run, stored, total, wrapped

  call MPI_Init(ignored)
  call check(chunkwise_team_create(MPI_COMM_WORLD, team=team, compute_comm=compute))
  call check(chunkwise_team_distribute(team, 2, extents, [chunkwise_whole, chunkwise_block], &
                                       chunkwise_text('{"ghosts": 1}'), part))
  call check(chunkwise_part_box(part, 0, start, own))
  allocate (u(0:own(1) + 1, 0:own(2) + 1), source=-1.0_c_double)
  do concurrent (i = 1:own(1), j = 1:own(2))
    u(i, j) = 10 * (start(1) + i) + start(2) + j
  end do

  call check(chunkwise_run_open(team, chunkwise_text("run.zarr"), run=run))
  call check(chunkwise_run_define(run, chunkwise_text("u"), part))
  call check(chunkwise_run_restart(run, 1, [chunkwise_view(u, "u")], found=found, step=step))
  if (found /= 0) error stop "a new run has a checkpoint"
  call check(chunkwise_run_timestep(run, 7_c_int64_t, 1, [chunkwise_view(u, "u")], 0.25_c_double))
  call check(chunkwise_run_close(run))
  call chunkwise_part_free(part)
  call check(chunkwise_team_close(team))

  call check(chunkwise_open(chunkwise_text("run.zarr/series/u"), array=stored))
  call check(chunkwise_expr(chunkwise_text("sum(u[0], axis=1)"), chunkwise_text("u"), 1, [stored], &
                            total))
  call check(chunkwise_evaluate_together(total, chunkwise_view(sums), compute))
  if (any(nint(sums) /= [135, 225, 315, 405])) error stop "wrong sums"
  if (chunkwise_evaluate(total, chunkwise_view(u(1, 1:4))) == chunkwise_ok) error stop "has gaps"
  if (chunkwise_open(chunkwise_text("absent"), array=stored) /= chunkwise_io_error) error stop
  if (index(chunkwise_message(), "absent") == 0) error stop "wrong message"
  call check(chunkwise_wrap(chunkwise_view(waves), wrapped))
  call check(chunkwise_save_together(wrapped, chunkwise_text("waves.zarr"), comm=compute))
  call MPI_Finalize(ignored)

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= chunkwise_ok) error stop chunkwise_message()
  end subroutine
end program
