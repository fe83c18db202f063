! The same calls through each of Fortran's bindings: -DBINDING=0 is mpif.h, 1 use mpi, 2 use mpi_f08.
#if BINDING == 2
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if BINDING == 1
    use mpi
#elif BINDING == 2
    use mpi_f08
#endif
    implicit none
#if BINDING == 0
    include 'mpif.h'
#endif
    integer :: rank, error
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call exchange(1 - rank)
    call MPI_Finalize(error)
    print '(a)', 'truth finished 1'
contains
    subroutine exchange(other)
        integer, intent(in) :: other
        integer, volatile :: numbers(3), received(3)
        integer :: round
        integer(MPI_ADDRESS_KIND) :: address(1)
        HANDLE(MPI_Request) :: requests(2)
        HANDLE(MPI_Datatype) :: absolute
        HANDLE(MPI_Comm) :: reversed
        numbers = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, numbers, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        if (any(numbers /= 3)) error stop 'in place'
        numbers = rank + 5
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, numbers, 1, MPI_INTEGER, &
                           MPI_COMM_WORLD, error)
        if (any(numbers(1:2) /= [5, 6])) error stop 'gathered'
        call MPI_Get_address(numbers, address(1), error)
        call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, error)
        call MPI_Type_commit(absolute, error)
        numbers = rank + 10
        if (rank == 0) then
            call MPI_Send(MPI_BOTTOM, 1, absolute, 1, 0, MPI_COMM_WORLD, error) ! the send
        else
            call MPI_Recv(received, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
            if (any(received /= 10)) error stop 'bottom'
        end if
        call MPI_Comm_split(MPI_COMM_WORLD, 0, other, reversed, error)
        do round = 1, 5
            call MPI_Irecv(received, 3, MPI_INTEGER, MPI_ANY_SOURCE, 1, reversed, requests(1), error)
            call MPI_Isend(numbers, 2, MPI_INTEGER, rank, 1, reversed, requests(2), error)
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
            if (received(1) /= other + 10) error stop 'requests'
        end do
        call MPI_Barrier(reversed, error)
    end subroutine
end program
