/* SPDX-License-Identifier: MIT */
/* The whole terminal, through ncurses. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <stdbool.h>

/* Nothing is told by colour alone, since NO_COLOR or the terminal may rule it out. */
enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_INVERSE,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_PLOT,
	STYLE_COUNT,
};

/* Says why it fails. Until screen_close(), messages for stderr are held back. */
bool screen_open(void);
void screen_close(void);

/* How many columns screen_put() needs for it. */
int screen_width_of(const char *text);
/* Shows any bytes as harmless text, in at most @width columns. Returns the column after it. */
int screen_put(int row, int column, int width, enum style style, const char *text);
/* The same, ending at the right of the field. */
void screen_put_right(int row, int column, int width, enum style style, const char *text);

#endif
