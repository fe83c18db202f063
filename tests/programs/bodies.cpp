// Code that its author gave no name.
volatile int sink;

template <class Action> __attribute__((noinline)) void repeat(Action action)
{
    for (int i = 0; i < sink; i++)
        action();
}

void solve(int n)
{
    repeat([n] { // LAMBDA
        for (int i = 0; i < n; i++)
            sink += i;
    });
#pragma omp parallel // REGION
    {
#pragma omp task // TASK
        for (int i = 0; i < n; i++)
            sink -= i;
    }
}
