// SPDX-License-Identifier: MIT
/* Has a region of its own, and pauses the recording for one of its three turns. */
#include <unistd.h>

#include "atrace/runtime/atrace.h"
#include "scenes.h"

APART static int nap(void)
{
	return usleep(1) + 1;
}

APART static int turn(void)
{
	int naps;

	atrace_region_begin("rest");
	naps = nap();
	atrace_region_end();
	return naps;
}

int main(void)
{
	int naps = turn();

	atrace_stop();
	naps += turn();
	atrace_start();
	printf("%d\n", naps + turn());
	return 0;
}
