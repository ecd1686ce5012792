// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/param.h>

#include "atrace/model/trace.h"

void tally_add(struct tallied *tally, const struct tallied *more)
{
	double share = more->count / ((double)tally->count + more->count);
	double distance = more->mean_ns - tally->mean_ns;

	tally->deviation_ns =
		sqrt((1 - share) * pow(tally->deviation_ns, 2) +
		     share * pow(more->deviation_ns, 2) + share * (1 - share) * pow(distance, 2));
	tally->mean_ns += share * distance;
	add_ns(&tally->count, more->count);
	add_ns(&tally->total_ns, more->total_ns);
	add_ns(&tally->self_ns, more->self_ns);
	tally->min_ns = MIN(tally->min_ns, more->min_ns);
	if (more->max_ns > tally->max_ns) {
		tally->max_ns = more->max_ns;
		tally->slowest_start = more->slowest_start;
	}
	for (int measure = 0; measure < MEASURES; measure++) {
		if (tally->measured[measure] == NOT_MEASURED)
			tally->measured[measure] = more->measured[measure];
		else if (more->measured[measure] != NOT_MEASURED)
			add_ns(&tally->measured[measure], more->measured[measure]);
	}
}
