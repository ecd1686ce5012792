/* SPDX-License-Identifier: MIT */
/* The forms of `asicmon history`. Each device is the API's history of it. */
#ifndef CLI_HISTORY_H
#define CLI_HISTORY_H

#include <jansson.h>

#include "common/text.h"

/* Gives each metric its count of samples, minimum, mean, percentiles and maximum. */
int history_summarise(json_t *device);
void history_write_table(const json_t *device, int screen_width, struct text *out);
void history_write_csv(const json_t *devices, struct text *out);

#endif
