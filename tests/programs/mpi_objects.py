"""Two ranks pass objects, and the sender is late."""
import time

from mpi4py import MPI

ROUNDS = 40
comm = MPI.COMM_WORLD
comm.Barrier()
entered = []
for number in range(ROUNDS):
    until = time.thread_time() + 0.005 * comm.rank
    while time.thread_time() < until:
        sum(range(2000))
    entered.append(time.monotonic())
    if comm.rank:
        comm.send({"number": number}, dest=0)
    else:
        assert comm.recv(source=1) == {"number": number}
both = comm.gather(entered)
if both:
    print("truth messages", ROUNDS)
    print("truth late", sum(max(sent - asked, 0) for asked, sent in zip(*both)))
