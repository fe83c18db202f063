! Loops whose depth, line and width are known: each is marked with "LOOP NAME DEPTH".
module kernels
    implicit none
contains
    subroutine vectorized(grid, addend, rounds, columns)
        real, intent(inout) :: grid(256, 256)
        real, intent(in) :: addend(256)
        integer, intent(in) :: rounds, columns
        integer :: round, j
        do round = 1, rounds ! LOOP rounds 1
            do j = 1, columns ! LOOP rows 2
                grid(:, j) = grid(:, j) * 0.5 + addend ! LOOP packed 3
            end do
        end do
    end subroutine

    subroutine dependent(x, values, rounds, count)
        double precision, intent(inout) :: x
        double precision, intent(in) :: values(256)
        integer, intent(in) :: rounds, count
        integer :: round, j
        do round = 1, rounds ! LOOP outer 1
            do j = 1, count ! LOOP scalar 2
                x = x * 0.999d0 + values(j)
            end do
        end do
    end subroutine
end module

program nests
    use kernels
    implicit none
    real, save :: grid(256, 256) = 0, addend(256) = 0
    double precision :: x = 1, values(256) = 1, start, finish
    integer, volatile :: limit = 256
    call cpu_time(start)
    call vectorized(grid, addend, 50 * limit, limit + 0)
    call cpu_time(finish)
    print '(a, f9.4)', 'truth packed ', finish - start
    call dependent(x, values, 1200 * limit, limit + 0)
    call cpu_time(start)
    print '(a, f9.4)', 'truth scalar ', start - finish
    print *, x + grid(1, 1)
end program
