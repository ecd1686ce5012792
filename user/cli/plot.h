/* SPDX-License-Identifier: MIT */
/* Plots made of characters: blocks where the terminal takes UTF-8, and else ASCII. */
#ifndef CLI_PLOT_H
#define CLI_PLOT_H

#include <jansson.h>
#include <stdbool.h>

/* Takes the user's character set from the environment. Call it first. */
void plot_init(void);
bool plot_has_unicode(void);

/*
 * The cell in @row, from the bottom, of a column of @rows that is filled to @share.
 * Even 0 leaves a mark, so that it differs from NaN, which stands for no value.
 */
const char *plot_cell(double share, int row, int rows);

/*
 * Spreads the @values of an agent's @history over @count columns of @column_ms each,
 * the last of which ends now. Each gets the mean of its samples, or NaN.
 */
void plot_resample(const json_t *history, const json_t *values, double column_ms, double *means,
		   int count);

#endif
