! Loops that gfortran leaves no line of their own. Each has "LOOP NAME DEPTH".
subroutine product(a, b, c)
    double precision :: a(512, 512), b(512, 512), c(512, 512), done
    integer :: i, j
    columns: do j = 1, 512 ! LOOP columns 1
        done = 0
        DO i = 1, & ! LOOP rows 2
                512
            c(i, j) = a(i, j) * b(i, j) + done
        ENDDO
        call touch(c, 'do i = 1, 2')
    end do columns
end

subroutine whole_arrays(a, b)
    real :: a(4000), b(4000)
    integer :: t
    do t = 1, 200 ! LOOP steps 1
        a = a * 0.5 + b ! LOOP whole 2
        call mark(a)
        b(2:3997) = a(1:3996) + & ! LOOP section 2
            a(3:3998)
    end do
end

subroutine particles(x, v)
    real :: x(3, 1000), v(3, 1000)
    integer :: i, d
    do i = 1, 1000 ! LOOP particles 1
        !GCC$ unroll 3
        do d = 1, 3
            x(d, i) = x(d, i) + 0.1 * v(d, i)
        end do
    end do
end
