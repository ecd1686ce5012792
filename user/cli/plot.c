// SPDX-License-Identifier: MIT
#include "cli/plot.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#define EIGHTHS 8

void plot_init(void)
{
	setlocale(LC_CTYPE, "");
}

bool plot_has_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

const char *plot_cell(double share, int row, int rows)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	double eighths = isnan(share) ? 0 : fmax(round(share * rows * EIGHTHS), 1);
	int here = (int)fmin(fmax(eighths - row * EIGHTHS, 0), EIGHTHS);

	return plot_has_unicode() ? blocks[here] : letters[here];
}

void plot_resample(const json_t *history, const json_t *values, double column_ms, double *means,
		   int count)
{
	const json_t *ages = json_object_get(history, "ages_ms");
	double step_ms = json_number_value(json_object_get(history, "step_ms"));
	size_t next = 0;

	for (int column = 0; column < count; column++) {
		double end_age_ms = (count - 1 - column) * column_ms, sum = 0;
		size_t first = next, known = 0;

		while (next < json_array_size(ages) &&
		       json_number_value(json_array_get(ages, next)) >= end_age_ms)
			next++;
		/* Where columns are finer than samples, one holds until the next is overdue. */
		if (first == next && first)
			first--;
		for (size_t i = first; i < next; i++) {
			double age_ms = json_number_value(json_array_get(ages, i));
			const json_t *value = json_array_get(values, i);

			if (json_is_number(value) && age_ms <= end_age_ms + column_ms + step_ms) {
				sum += json_number_value(value);
				known++;
			}
		}
		means[column] = known ? sum / (double)known : NAN;
	}
}
