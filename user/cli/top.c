// SPDX-License-Identifier: MIT
#include "cli/top.h"

#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/screen.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define MAX_INTERVAL_NS (3600 * NSEC_PER_SEC)
#define KEY_ESCAPE 033
#define KEY_RUB_OUT 0177

static const char help[] =
	"Usage: asicmon top [OPTION...]\n"
	"Watch the accelerators live: load, memory, heat, power, processes, tiles and faults.\n"
	"\n"
	"  -i, --interval SECONDS  Between readings (1)\n"
	"  -s, --sort KEY          id, load, memory, temperature or power (id)\n"
	"  -f, --filter TEXT       Only what has TEXT in its id, driver, health, user,\n"
	"                          command or cgroup, or as its pid or UUID\n"
	"      --sysroot DIR       Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help              Show this help\n"
	"\n"
	"Keys: Up and Down choose the device to plot, Tab the pane, and PgUp and PgDn scroll\n"
	"it; s sorts, r reverses, / filters, Esc clears the filter, p pauses, q quits.\n";

struct top_options {
	bool help;
	const char *sysroot;
};

static volatile sig_atomic_t told_to_end;

static int parse_sort(const char *word, struct top *top)
{
	for (top->sort = 0; top->sort <= TOP_BY_ID; top->sort++) {
		if (!strcmp(word, top_figures[top->sort].word))
			return 0;
	}
	return usage_error("top", "--sort takes id, load, memory, temperature or power, not '%s'",
			   word);
}

static int take_option(int option, struct top *top, struct top_options *options)
{
	switch (option) {
	case 'i':
		if (parse_duration_ns(optarg, &top->interval_ns) ||
		    top->interval_ns < MIN_INTERVAL_NS || top->interval_ns > MAX_INTERVAL_NS)
			return usage_error("top", "the interval must be from 100ms to 1h, not '%s'",
					   optarg);
		return 0;
	case 's':
		return parse_sort(optarg, top);
	case 'f':
		if (snprintf(top->filter, TOP_FILTER_SIZE, "%s", optarg) >= TOP_FILTER_SIZE)
			return usage_error("top", "the filter must be under %d bytes",
					   TOP_FILTER_SIZE);
		return 0;
	case 'R':
		options->sysroot = optarg;
		return *optarg ? 0 : usage_error("top", "--sysroot needs a directory");
	case 'h':
		options->help = true;
		return 0;
	default:
		return EXIT_USAGE;
	}
}

static int parse_options(int argc, char **argv, struct top *top, struct top_options *options)
{
	static const struct option long_options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "sort", required_argument, NULL, 's' },
		{ "filter", required_argument, NULL, 'f' },
		{ "sysroot", required_argument, NULL, 'R' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option(argc, argv, ":i:s:f:h", long_options)) != -1) {
		if (take_option(option, top, options))
			return EXIT_USAGE;
	}
	if (optind < argc)
		return usage_error("top", "unexpected argument '%s'; --filter chooses devices",
				   argv[optind]);
	return 0;
}

static void edit_filter(struct top *top, int key)
{
	size_t length = strlen(top->filter);

	if (key == KEY_BACKSPACE || key == KEY_RUB_OUT || key == '\b') {
		/* A whole character, with the bytes that continue it. */
		while (length && (top->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key == KEY_ESCAPE) {
		length = 0;
	} else if (key >= ' ' && key <= UCHAR_MAX && length < TOP_FILTER_SIZE - 1) {
		top->filter[length++] = (char)key;
	}
	top->filter[length] = '\0';
	top->typing = key != KEY_ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void navigate(struct top *top, int key)
{
	if (key == KEY_UP || key == 'k')
		top_move_cursor(top, -1);
	else if (key == KEY_DOWN || key == 'j')
		top_move_cursor(top, 1);
	else if (key == KEY_HOME || key == KEY_END)
		top_move_cursor(top, key == KEY_HOME ? -INT_MAX : INT_MAX);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		top->scroll += key == KEY_PPAGE ? -top->page : top->page;
}

static void take_key(struct top *top, int key)
{
	switch (key) {
	case 'q':
		told_to_end = true;
		break;
	case '\t':
	case KEY_BTAB:
		top->pane = (top->pane + (key == '\t' ? 1 : TOP_PANE_COUNT - 1)) % TOP_PANE_COUNT;
		top->scroll = 0;
		break;
	case 's':
		top->sort = (top->sort + 1) % (TOP_BY_ID + 1);
		break;
	case 'r':
		top->reverse = !top->reverse;
		break;
	case '/':
		top->typing = true;
		break;
	case KEY_ESCAPE:
		top->filter[0] = '\0';
		break;
	case 'p':
	case ' ':
		top->paused = !top->paused;
		break;
	case '\f':
		clearok(curscr, true);
		break;
	default:
		navigate(top, key);
	}
}

/* A change of size interrupts the wait, and arrives as a key. */
static void take_keys(struct top *top, int timeout_ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int key = getch();

	if (key == ERR && !told_to_end && poll(&input, 1, timeout_ms) > 0 &&
	    input.revents != POLLIN)
		told_to_end = true;
	for (key = key == ERR ? getch() : key; key != ERR && !told_to_end; key = getch()) {
		if (top->typing)
			edit_filter(top, key);
		else
			take_key(top, key);
		top_arrange(top);
	}
}

static int show(struct top *top)
{
	uint64_t due_ns = 0;

	while (!told_to_end) {
		if (monotonic_ns() >= due_ns) {
			if (!top->paused && top_update(top))
				return EXIT_FAILURE;
			top_arrange(top);
			/* Keep to the beat, but do not make up for readings that were missed. */
			due_ns += top->interval_ns;
			if (due_ns <= monotonic_ns())
				due_ns = monotonic_ns() + top->interval_ns;
		}
		top_draw(top);
		take_keys(top, milliseconds_until(due_ns));
	}
	return EXIT_SUCCESS;
}

static void note_signal(int number)
{
	(void)number;
	told_to_end = true;
}

static int run(int argc, char **argv)
{
	struct top top = { .interval_ns = NSEC_PER_SEC,
			   .sort = TOP_BY_ID,
			   .watch.names = argv + argc };
	struct top_options options = { 0 };
	int status = parse_options(argc, argv, &top, &options);

	if (status || options.help)
		return status ?: print_string(help);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		log_error("top needs a terminal; for a file or a pipe, try 'asicmon stat -i 1'");
		return EXIT_FAILURE;
	}

	signal(SIGINT, note_signal);
	signal(SIGTERM, note_signal);
	status = EXIT_FAILURE;
	if (!source_open(&top.watch.source, options.sysroot, top.interval_ns) && screen_open()) {
		top.watch.source.options.processes = true;
		status = show(&top);
		screen_close();
	}
	top_close(&top);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Watch devices, processes, tiles and faults live",
	.run = run,
};
