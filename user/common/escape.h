/* SPDX-License-Identifier: MIT */
/*
 * Each function appends any bytes as valid UTF-8 that stays plain text where it
 * is going. Control characters, bidirectional overrides and bytes that are not
 * UTF-8 become a visible \xNN unless said otherwise.
 */
#ifndef COMMON_ESCAPE_H
#define COMMON_ESCAPE_H

#include "common/text.h"

void escape_terminal(struct text *text, const char *string);

/* With its quotes. Controls survive as \uNNNN; bytes that are not UTF-8 become U+FFFD. */
void escape_json(struct text *text, const char *string);

/* One field, quoted if need be. An apostrophe disarms what a spreadsheet would evaluate. */
void escape_csv(struct text *text, const char *string);

/* A Prometheus label value, with its quotes. */
void escape_label(struct text *text, const char *string);

#endif
