// SPDX-License-Identifier: MIT
#include "cli/screen.h"

#include <curses.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <term.h>
#include <unistd.h>

#include "cli/plot.h"
#include "common/escape.h"
#include "common/log.h"
#include "common/utf8.h"

#define ESCAPE_DELAY_MS 50
#define OWN_COLOR (-1)

static const struct {
	attr_t attributes;
	short color;
} styles[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, OWN_COLOR },  [STYLE_FAINT] = { A_DIM, OWN_COLOR },
	[STYLE_STRONG] = { A_BOLD, OWN_COLOR },	  [STYLE_INVERSE] = { A_REVERSE, OWN_COLOR },
	[STYLE_GOOD] = { A_NORMAL, COLOR_GREEN }, [STYLE_WARNING] = { A_BOLD, COLOR_YELLOW },
	[STYLE_BAD] = { A_BOLD, COLOR_RED },	  [STYLE_PLOT] = { A_NORMAL, COLOR_CYAN },
};

static SCREEN *terminal;
static bool colored;
static int real_stderr = -1;

/* By descriptor, because workers write there too. */
static void hold_messages(void)
{
	int held = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;

	if (held < 0)
		return;
	real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (real_stderr >= 0)
		dup2(held, STDERR_FILENO);
	close(held);
}

static void release_messages(void)
{
	char block[4096];
	ssize_t length;
	off_t done = 0;

	if (real_stderr < 0)
		return;
	while ((length = pread(STDERR_FILENO, block, sizeof(block), done)) > 0 &&
	       write(real_stderr, block, length) == length)
		done += length;
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	real_stderr = -1;
}

static void choose_colors(void)
{
	const char *refusal = getenv("NO_COLOR");

	colored = !(refusal && *refusal) && has_colors() && start_color() == OK &&
		  use_default_colors() == OK;
	for (int style = 0; colored && style < STYLE_COUNT; style++) {
		if (styles[style].color != OWN_COLOR)
			init_pair((short)style, styles[style].color, OWN_COLOR);
	}
}

/* Asked beforehand, because newterm() takes a dumb terminal, and leaks when it fails. */
static bool can_place_cursor(void)
{
	int why;
	bool can = setupterm(NULL, STDOUT_FILENO, &why) == OK && tigetstr("cup");

	del_curterm(cur_term);
	return can;
}

bool screen_open(void)
{
	plot_init();
	terminal = can_place_cursor() ? newterm(NULL, stdout, stdin) : NULL;
	if (!terminal) {
		log_error(
			"cannot draw on a terminal of type '%s'; set TERM, or try 'asicmon stat -i 1'",
			getenv("TERM") ?: "");
		return false;
	}
	hold_messages();
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_colors();
	return true;
}

void screen_close(void)
{
	if (terminal) {
		endwin();
		delscreen(terminal);
	}
	terminal = NULL;
	release_messages();
}

int screen_width_of(const char *text)
{
	struct text safe = { 0 };
	int width;

	escape_terminal(&safe, text);
	width = (int)utf8_width(text_string(&safe));
	text_free(&safe);
	return width;
}

int screen_put(int row, int column, int width, enum style style, const char *text)
{
	bool has_pair = colored && styles[style].color != OWN_COLOR;
	int end = MIN(column + width, COLS);
	struct text safe = { 0 };
	size_t length;
	bool cut;

	if (column >= end || move(row, column) == ERR)
		return column;
	attrset(styles[style].attributes | COLOR_PAIR(has_pair ? style : 0));
	escape_terminal(&safe, text);
	/* Without a mark, the 22 of 225W would pass for a value. */
	cut = column + (int)utf8_width(text_string(&safe)) > end;
	for (text = text_string(&safe); *text; text += length) {
		char character[sizeof(uint32_t) + 1] = "?";
		uint32_t code;
		int cells;

		length = utf8_decode(text, &code) ?: 1;
		if (length == 1 || plot_has_unicode())
			memcpy(character, text, length);
		cells = (int)utf8_width(character);
		if (column + cells > end - cut)
			break;
		addstr(character);
		column += cells;
	}
	if (cut)
		addstr(plot_has_unicode() ? "…" : ">");
	text_free(&safe);
	return column + cut;
}

void screen_put_right(int row, int column, int width, enum style style, const char *text)
{
	int padding = MAX(width - screen_width_of(text), 0);

	screen_put(row, column + padding, width - padding, style, text);
}
