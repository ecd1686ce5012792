// SPDX-License-Identifier: MIT
#include "atrace/analysis/estimate.h"

#include <math.h>

#include "common/array.h"

static double variance(const struct moments *moments, double count)
{
	if (count < 2)
		return 0;
	return fmax(moments->squares - moments->sum * moments->sum / count, 0) / (count - 1);
}

struct estimate estimate_mean(const struct moments *moments, size_t steps)
{
	double spread = variance(moments, steps);

	return (struct estimate){ moments->sum / steps, sqrt(spread), spread / steps, steps - 1.0 };
}

struct estimate estimate_sum(const struct moments *moments)
{
	double spread = moments->count * variance(moments, moments->count);

	return (struct estimate){ moments->sum, sqrt(spread), spread, moments->count - 1 };
}

/* Student's t, two-sided, at 1%. */
static double critical_t(double freedom)
{
	static const double table[] = {
		63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17
	};
	size_t whole = ARRAY_SIZE(table);

	if (freedom >= whole)
		return 2.576 + 4.92 / freedom + 10 / (freedom * freedom);
	freedom = fmax(freedom, 1);
	whole = freedom;
	return table[whole - 1] * pow(table[whole] / table[whole - 1], freedom - whole);
}

static double uncertainty(const struct estimate *estimate)
{
	return estimate->error_squared * estimate->error_squared / fmax(estimate->freedom, 1);
}

double estimate_noise(const struct estimate *a, const struct estimate *b)
{
	double error_squared = a->error_squared + b->error_squared;

	if (error_squared <= 0)
		return 0;
	return sqrt(error_squared) *
	       critical_t(error_squared * error_squared / (uncertainty(a) + uncertainty(b)));
}
