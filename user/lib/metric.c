// SPDX-License-Identifier: MIT
#include "metric.h"

#include <errno.h>
#include <math.h>

static const double powers_of_ten[] = {
	1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
};

const struct asicmon_metric_desc *asicmon_metric_describe(const struct asicmon_metric *metric)
{
	return metric->desc;
}

enum asicmon_status asicmon_metric_status(const struct asicmon_metric *metric)
{
	return metric->record.status;
}

enum asicmon_reason asicmon_metric_reason(const struct asicmon_metric *metric)
{
	return metric->record.reason;
}

double metric_scale(const struct asicmon_metric *metric)
{
	double value = (double)metric->record.value;
	int exponent = (int)metric->desc->exponent;

	if (metric->record.status != ASICMON_STATUS_OK)
		return NAN;
	/* Dividing gives the double nearest to the decimal; multiplying by 1e-6 may not. */
	return exponent < 0 ? value / powers_of_ten[-exponent] : value * powers_of_ten[exponent];
}

double asicmon_metric_value(const struct asicmon_metric *metric)
{
	return metric->value;
}

int asicmon_metric_raw(const struct asicmon_metric *metric, int64_t *value)
{
	if (metric->record.status != ASICMON_STATUS_OK)
		return -ENODATA;
	*value = metric->record.value;
	return 0;
}

uint64_t asicmon_metric_time_ns(const struct asicmon_metric *metric)
{
	return metric->record.time_ns ? metric->record.time_ns + metric->time->offset_ns : 0;
}

uint64_t asicmon_metric_age_ns(const struct asicmon_metric *metric)
{
	uint64_t time_ns = metric->record.time_ns;

	return time_ns && time_ns < metric->time->now_ns ? metric->time->now_ns - time_ns : 0;
}
