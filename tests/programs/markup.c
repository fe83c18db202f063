/* Names and source text that a page, a picture or a spreadsheet could take for its own language. */
#include <sonde.h>
#include <sys/prctl.h>

#include "timed.h"

WHOLE void element(void) __asm__("\"</script><img src=x onerror=alert(1)>&amp;\"");
WHOLE void formula(void) __asm__("\"=SUM(A1)\"");

WHOLE void element(void)
{
    burn_for(0.15); /* </script><script>alert(2)</script><!-- */
}

WHOLE void formula(void)
{
    burn_for(0.05);
}

int main(void)
{
    prctl(PR_SET_NAME, "<b>\033[1m");
    sonde_mark("<img src=x onerror=alert(3)>");
    element();
    formula();
    return 0;
}
