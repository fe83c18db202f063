! Fortran's forms of locks and constructs, with checked results.
program forms
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: plain
  integer(omp_nest_lock_kind) :: nest
  integer :: i, locked, nested, singles
  real(8) :: total
  locked = 0
  nested = 0
  singles = 0
  total = 0
  call omp_init_lock(plain)
  call omp_init_nest_lock(nest)
  !$omp parallel num_threads(2)
  !$omp do schedule(dynamic, 10) reduction(+:total)
  do i = 1, 1000
    call omp_set_lock(plain)
    locked = locked + 1
    call omp_unset_lock(plain)
    call omp_set_nest_lock(nest)
    if (omp_test_nest_lock(nest) /= 2) stop 1
    nested = nested + 1
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    total = total + slowly(i)
  end do
  !$omp end do
  !$omp single
  singles = singles + 1
  !$omp end single
  !$omp end parallel
  call omp_destroy_lock(plain)
  call omp_destroy_nest_lock(nest)
  if (locked /= 1000 .or. nested /= 1000 .or. singles /= 1 .or. total <= 0) stop 2
contains
  real(8) function slowly(seed)
    integer, intent(in) :: seed
    integer :: step
    slowly = seed
    do step = 1, 50000
      slowly = sqrt(slowly + step)
    end do
  end function
end program
