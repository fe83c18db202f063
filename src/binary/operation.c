#include "binary/operation.h"

#include <sys/param.h>

void operation_count(const struct operation *operation, struct arithmetic *sums)
{
    const struct effort *effort = &operation->effort;
    sums->loads += effort->loads;
    sums->stores += effort->stores;
    sums->vector_bits = MAX(sums->vector_bits, 8U * effort->vector_bytes);
    sums->flops[effort->kind] += effort->flops;
    *(effort->is_double ? &sums->in_double : &sums->in_single) += effort->flops;
    sums->in_vectors += effort->vector_bytes ? effort->flops : 0;
    sums->caveats |= effort->caveats;
}
