// Kernels whose loops are known: each is marked with "LOOP FUNCTION DEPTH".
__device__ __forceinline__ float square(float x)
{
    return x * x + 1.0F; // INNERMOST
}

__device__ __forceinline__ float polynomial(float x, int degree)
{
    float sum = x;
#pragma unroll 1
    for (int i = 0; i < degree; i++) // LOOP polynomial 2
        sum = sum * x + square(sum);
    return sum;
}

__device__ __noinline__ float total(const float *values, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++) // LOOP total 1
        sum += values[i];
    return sum;
}

__global__ void evaluate(float *values, int count, int degree)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x) // LOOP evaluate 1
        values[i] = polynomial(values[i], degree);
}

template <typename number> __global__ void multiply(number *out, const number *in, int size)
{
#pragma unroll 1
    for (int row = blockIdx.x; row < size; row += gridDim.x) { // LOOP multiply 1
        number sum = 0;
        for (int k = 0; k < size; k++) // LOOP multiply 2
            sum += in[row * size + k] * in[k];
        out[row] = sum;
    }
}

extern "C" __global__ void interpret(float *values, const int *steps, int count)
{
#pragma unroll 1
    for (int i = 0; i < count; i++) { // LOOP interpret 1
        switch (steps[i]) {
        case 0:
            values[0] += 1;
            break;
        case 1:
            values[1] *= 3;
            break;
        case 2:
            values[2] = total(values, count);
            break;
        case 3:
            values[7] -= 2;
            break;
        case 4:
            values[9] = 4;
            break;
        case 5:
            return;
        }
    }
}

__global__ void straight(float *values)
{
    values[threadIdx.x] = 1;
}

int main(int count, char **)
{
    for (int i = 0; i < count; i++) // LOOP main 1
        multiply<double><<<1, 1>>>(nullptr, nullptr, i);
    evaluate<<<1, 1>>>(nullptr, count, count);
    interpret<<<1, 1>>>(nullptr, nullptr, count);
    straight<<<1, 1>>>(nullptr);
}
