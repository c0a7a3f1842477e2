! The functions of chunkwise.h, which documents them. Compile this file with your own compiler.
! Handles are type(c_ptr). Text ends in c_null_char, which chunkwise_text appends.
module chunkwise
  use, intrinsic :: iso_c_binding
  implicit none
  private :: view_float32, view_float64, view_int32, view_int64, view_complex64, &
      view_complex128, described, from_c

  integer(c_int), parameter :: chunkwise_ok = 0, chunkwise_value_error = 1, &
      chunkwise_type_error = 2, chunkwise_index_error = 3, chunkwise_key_error = 4, &
      chunkwise_overflow_error = 5, chunkwise_io_error = 6, chunkwise_data_error = 7, &
      chunkwise_stale_error = 8, chunkwise_other_error = 9
  integer(c_int32_t), parameter :: chunkwise_c_order = 0, chunkwise_fortran_order = 1, &
      chunkwise_no_box = -1
  integer(c_int64_t), parameter :: chunkwise_whole = 0, chunkwise_block = -1

  type, bind(c) :: chunkwise_buffer
    character(kind=c_char) :: name(128) = c_null_char
    type(c_ptr) :: data = c_null_ptr
    character(kind=c_char) :: dtype(32) = c_null_char
    integer(c_int32_t) :: order = chunkwise_fortran_order
    integer(c_int32_t) :: ndim = 0
    integer(c_int64_t) :: shape(32) = 0
  end type

  ! The buffer of a contiguous array that has the target attribute.
  interface chunkwise_view
    module procedure view_float32, view_float64, view_int32, view_int64, view_complex64, &
        view_complex128
  end interface

  ! Buffers have no intent(in): by that, gfortran assumes that what they point to stays unchanged.
  interface
    integer(c_int) function chunkwise_configure(options) bind(c)
      import
      character(kind=c_char), intent(in), optional :: options(*)
    end function

    integer(c_int) function chunkwise_open(path, options, array) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      character(kind=c_char), intent(in), optional :: options(*)
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int) function chunkwise_wrap(buffer, array) bind(c)
      import
      type(chunkwise_buffer) :: buffer
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int) function chunkwise_expr(text, names, count, operands, array) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
      character(kind=c_char), intent(in), optional :: names(*)
      integer(c_int32_t), value :: count
      type(c_ptr), intent(in) :: operands(*)
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int) function chunkwise_describe(array, buffer) bind(c)
      import
      type(c_ptr), value :: array
      type(chunkwise_buffer), intent(inout) :: buffer
    end function

    integer(c_int) function chunkwise_evaluate(array, buffer) bind(c)
      import
      type(c_ptr), value :: array
      type(chunkwise_buffer) :: buffer
    end function

    integer(c_int) function chunkwise_save(array, path, options) bind(c)
      import
      type(c_ptr), value :: array
      character(kind=c_char), intent(in) :: path(*)
      character(kind=c_char), intent(in), optional :: options(*)
    end function

    integer(c_int) function chunkwise_evaluate_together(array, buffer, comm) bind(c)
      import
      type(c_ptr), value :: array
      type(chunkwise_buffer) :: buffer
      integer(c_int), value :: comm
    end function

    integer(c_int) function chunkwise_save_together(array, path, options, comm) bind(c)
      import
      type(c_ptr), value :: array
      character(kind=c_char), intent(in) :: path(*)
      character(kind=c_char), intent(in), optional :: options(*)
      integer(c_int), value :: comm
    end function

    subroutine chunkwise_array_free(array) bind(c)
      import
      type(c_ptr), value :: array
    end subroutine

    integer(c_int) function chunkwise_team_create(comm, options, team, compute_comm) bind(c)
      import
      integer(c_int), value :: comm
      character(kind=c_char), intent(in), optional :: options(*)
      type(c_ptr), intent(out) :: team
      integer(c_int), intent(out), optional :: compute_comm
    end function

    integer(c_int) function chunkwise_team_create_alone(team) bind(c)
      import
      type(c_ptr), intent(out) :: team
    end function

    integer(c_int) function chunkwise_team_rank(team, rank, size) bind(c)
      import
      type(c_ptr), value :: team
      integer(c_int32_t), intent(out) :: rank, size
    end function

    integer(c_int) function chunkwise_team_serve(team) bind(c)
      import
      type(c_ptr), value :: team
    end function

    integer(c_int) function chunkwise_team_distribute(team, ndim, shape, spread, options, part) &
        bind(c)
      import
      type(c_ptr), value :: team
      integer(c_int32_t), value :: ndim
      integer(c_int64_t), intent(in), optional :: shape(*), spread(*)
      character(kind=c_char), intent(in), optional :: options(*)
      type(c_ptr), intent(out) :: part
    end function

    integer(c_int) function chunkwise_team_boxes(team, ndim, shape, count, starts, shapes, &
        options, part) bind(c)
      import
      type(c_ptr), value :: team
      integer(c_int32_t), value :: ndim, count
      integer(c_int64_t), intent(in) :: shape(*), starts(*), shapes(*)
      character(kind=c_char), intent(in), optional :: options(*)
      type(c_ptr), intent(out) :: part
    end function

    integer(c_int) function chunkwise_part_box(part, box, start, shape, padded_shape) bind(c)
      import
      type(c_ptr), value :: part
      integer(c_int32_t), value :: box
      integer(c_int64_t), intent(out), optional :: start(*), shape(*), padded_shape(*)
    end function

    integer(c_int) function chunkwise_part_indices(part, box, axis, indices) bind(c)
      import
      type(c_ptr), value :: part
      integer(c_int32_t), value :: box, axis
      integer(c_int64_t), intent(out) :: indices(*)
    end function

    subroutine chunkwise_part_free(part) bind(c)
      import
      type(c_ptr), value :: part
    end subroutine

    integer(c_int) function chunkwise_team_write(team, path, part, count, buffers, options) bind(c)
      import
      type(c_ptr), value :: team, part
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int32_t), value :: count
      type(chunkwise_buffer) :: buffers(*)
      character(kind=c_char), intent(in), optional :: options(*)
    end function

    integer(c_int) function chunkwise_team_read(team, path, part, count, buffers) bind(c)
      import
      type(c_ptr), value :: team, part
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int32_t), value :: count
      type(chunkwise_buffer) :: buffers(*)
    end function

    integer(c_int) function chunkwise_team_close(team) bind(c)
      import
      type(c_ptr), value :: team
    end function

    subroutine chunkwise_team_leave(team, reason) bind(c)
      import
      type(c_ptr), value :: team
      character(kind=c_char), intent(in), optional :: reason(*)
    end subroutine

    integer(c_int) function chunkwise_run_open(team, path, options, run) bind(c)
      import
      type(c_ptr), value :: team
      character(kind=c_char), intent(in) :: path(*)
      character(kind=c_char), intent(in), optional :: options(*)
      type(c_ptr), intent(out) :: run
    end function

    integer(c_int) function chunkwise_run_define(run, name, part, options) bind(c)
      import
      type(c_ptr), value :: run, part
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(in), optional :: options(*)
    end function

    integer(c_int) function chunkwise_run_restart(run, count, buffers, options, found, step) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int32_t), value :: count
      type(chunkwise_buffer), optional :: buffers(*)
      character(kind=c_char), intent(in), optional :: options(*)
      integer(c_int32_t), intent(out) :: found
      integer(c_int64_t), intent(out) :: step
    end function

    integer(c_int) function chunkwise_run_timestep(run, step, count, buffers, time) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: step
      integer(c_int32_t), value :: count
      type(chunkwise_buffer) :: buffers(*)
      real(c_double), intent(in), optional :: time
    end function

    integer(c_int) function chunkwise_run_read_timestep(run, step, count, buffers, time) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: step
      integer(c_int32_t), value :: count
      type(chunkwise_buffer) :: buffers(*)
      real(c_double), intent(out), optional :: time
    end function

    integer(c_int) function chunkwise_run_checkpoint(run, step, count, buffers, options) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: step
      integer(c_int32_t), value :: count
      type(chunkwise_buffer) :: buffers(*)
      character(kind=c_char), intent(in), optional :: options(*)
    end function

    integer(c_int) function chunkwise_run_wait(run) bind(c)
      import
      type(c_ptr), value :: run
    end function

    integer(c_int) function chunkwise_run_close(run) bind(c)
      import
      type(c_ptr), value :: run
    end function

    subroutine chunkwise_run_abandon(run) bind(c)
      import
      type(c_ptr), value :: run
    end subroutine
  end interface

contains

  function chunkwise_text(text) result(terminated)
    character(*), intent(in) :: text
    character(:, kind=c_char), allocatable :: terminated
    terminated = trim(text) // c_null_char
  end function

  function chunkwise_message() result(text)
    character(:), allocatable :: text
    interface
      type(c_ptr) function message() bind(c, name="chunkwise_message")
        import
      end function
    end interface
    text = from_c(message())
  end function

  function chunkwise_run_attrs(run) result(text)
    type(c_ptr), intent(in) :: run
    character(:), allocatable :: text
    interface
      type(c_ptr) function attrs(handle) bind(c, name="chunkwise_run_attrs")
        import
        type(c_ptr), value :: handle
      end function
    end interface
    text = from_c(attrs(run))
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(start) bind(c)
        import
        type(c_ptr), value :: start
      end function
    end interface
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

  type(chunkwise_buffer) function view_float32(values, name) result(buffer)
    real(c_float), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "float32", name)
  end function

  type(chunkwise_buffer) function view_float64(values, name) result(buffer)
    real(c_double), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "float64", name)
  end function

  type(chunkwise_buffer) function view_int32(values, name) result(buffer)
    integer(c_int32_t), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "int32", name)
  end function

  type(chunkwise_buffer) function view_int64(values, name) result(buffer)
    integer(c_int64_t), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "int64", name)
  end function

  type(chunkwise_buffer) function view_complex64(values, name) result(buffer)
    complex(c_float_complex), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "complex64", name)
  end function

  type(chunkwise_buffer) function view_complex128(values, name) result(buffer)
    complex(c_double_complex), intent(in), target :: values(..)
    character(*), intent(in), optional :: name
    buffer = described(values, "complex128", name)
  end function

  ! A name that is too long stays unterminated, and a section with gaps gets no data: the
  ! library refuses both.
  type(chunkwise_buffer) function described(values, dtype, name) result(buffer)
    type(*), intent(in), target :: values(..)
    character(*), intent(in) :: dtype
    character(*), intent(in), optional :: name
    integer :: length
    if (present(name)) then
      length = min(len_trim(name), size(buffer%name))
      buffer%name(:length) = transfer(name, buffer%name, length)
    end if
    buffer%dtype(:len(dtype)) = transfer(dtype, buffer%dtype, len(dtype))
    buffer%ndim = rank(values)
    buffer%shape(:rank(values)) = shape(values, c_int64_t)
    if (is_contiguous(values) .and. size(values) > 0) buffer%data = c_loc(values)
  end function
end module
