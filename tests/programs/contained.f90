! Time in the main program, in a module procedure, and in two internal procedures of one name.
module solver
contains
  subroutine relax(x)
    double precision :: x
    call sweep()
  contains
    subroutine sweep()
      integer :: i
      do i = 1, 25000000
        x = x * 1.0000001d0 + 1d-9
      end do
    end subroutine
  end subroutine
end module

program contained
  use solver
  double precision :: x = 1
  integer :: j
  do j = 1, 25000000
    x = x * 0.9999998d0 + 1d-9
  end do
  call relax(x)
  call sweep()
  print *, x
contains
  subroutine sweep()
    integer :: i
    do i = 1, 25000000
      x = x * 0.9999999d0 + 1d-9
    end do
  end subroutine
end program
