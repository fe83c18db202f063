! Time in a module procedure and in an external one.
module grid_ops
contains
  subroutine relax(x)
    double precision :: x
    integer :: i
    do i = 1, 40000000
      x = x * 1.0000001d0 + 1d-9
    end do
  end subroutine
end module

subroutine smooth(x)
  double precision :: x
  integer :: i
  do i = 1, 40000000
    x = x * 0.9999999d0 + 1d-9
  end do
end subroutine

program procedures
  use grid_ops
  double precision :: x = 1
  call relax(x)
  call smooth(x)
  print *, x
end program
