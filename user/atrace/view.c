// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/command.h"
#include "atrace/study.h"
#include "atrace/view/handover.h"
#include "common/log.h"
#include "common/parse.h"

/* The only port from which the Perfetto UI's content policy lets it fetch over plain HTTP. */
#define PERFETTO_PORT 9001
#define BROWSER_CHECK_MS 500

static const char help[] =
	"Usage: atrace view [OPTION...] FILE...\n"
	"Open a trace in the Perfetto UI, with its ranks on one clock and its critical path marked.\n"
	"The browser fetches it from 127.0.0.1, once; then this command ends.\n"
	"FILE is a trace, a folder of ranks, or - for stdin.\n"
	"\n"
	"      --no-browser    Only print the address to open; else $BROWSER or xdg-open opens it\n"
	"      --ui URL        Where the Perfetto UI is (https://ui.perfetto.dev)\n"
	"      --port PORT     Listen on this port (9001, the only one that the UI usually accepts)\n"
	"      --step NAME     Mark this step's critical path, and not the whole trace's\n" TRACE_ID_HELP
	"  -h, --help          Show this help\n";

struct options {
	const char *ui, *step, *trace_id;
	int64_t port;
	bool no_browser;
};

static const char no_browser[] = "no browser opened; open the address above yourself";

/* The length of the scheme, host and port that open @url; 0 if it is no plain web address. */
static size_t origin_length(const char *url)
{
	size_t scheme = starts_with(url, "https://") ? 8 : starts_with(url, "http://") ? 7 : 0;
	size_t host = strcspn(url + scheme, "/");

	return scheme && host && !strpbrk(url, "#? \t\r\n") ? scheme + host : 0;
}

/* Returns its pid, or 0. It gets a session of its own, so that it outlives our terminal. */
static pid_t start_browser(const char *url)
{
	const char *chosen = getenv("BROWSER");
	char *words[] = { (char *)(chosen && *chosen ? chosen : "xdg-open"), (char *)url, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;
	int error;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	error = posix_spawnp(&pid, words[0], &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (error)
		log_warning("cannot run %s: %s; %s", words[0], strerror(error), no_browser);
	return error ? 0 : pid;
}

static int await_fetch(struct handover *handover, pid_t browser)
{
	int status;

	signal(SIGPIPE, SIG_IGN);
	log_info("waiting for the browser to fetch the trace; Ctrl-C gives up");
	while (!handover->delivered) {
		if (handover_serve(handover, browser ? BROWSER_CHECK_MS : -1))
			return EXIT_FAILURE;
		if (browser && waitpid(browser, &status, WNOHANG) == browser) {
			if (status)
				log_warning("%s", no_browser);
			browser = 0;
		}
	}
	return 0;
}

static int offer(int fd, const struct options *options)
{
	struct handover handover = { .fd = fd, .port = options->port };
	struct text origin = { 0 }, url = { 0 };
	int status = EXIT_FAILURE;

	text_append_bytes(&origin, options->ui, origin_length(options->ui));
	handover.origin = whole_text(&origin);
	if (handover_start(&handover) == 0) {
		text_printf(&url, "%s%s#!/?url=http://127.0.0.1:%u%s", options->ui,
			    options->ui[origin.length] ? "" : "/", handover.port, handover.path);
		status = print_string(whole_text(&url)) ?: print_string("\n");
		if (!status)
			status = await_fetch(&handover, options->no_browser ?
								0 :
								start_browser(whole_text(&url)));
		handover_stop(&handover);
	}
	text_free(&url);
	text_free(&origin);
	return status;
}

static int convert(int fd, int argc, char **argv, const struct options *options)
{
	struct study study;
	struct sink sink;
	int status =
		study_load(&study, argc, argv, KEEP_FOR_EXPORT, options->step, options->trace_id);

	if (!status && sink_open_fd(&sink, fd, "the converted trace"))
		status = EXIT_FAILURE;
	if (!status) {
		export_perfetto(&sink, &study.trace, &study.path);
		status = sink_close(&sink) ? EXIT_FAILURE : 0;
	}
	study_free(&study);
	return status;
}

static int view(int argc, char **argv, const struct options *options)
{
	int fd = memfd_create("trace", MFD_CLOEXEC), status;

	if (fd < 0) {
		log_error("cannot make a file in memory: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	status = convert(fd, argc, argv, options) ?: offer(fd, options);
	close(fd);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		{ "no-browser", no_argument, NULL, 'n' },
		{ "ui", required_argument, NULL, 'u' },
		{ "port", required_argument, NULL, 'p' },
		{ "step", required_argument, NULL, 's' },
		{ "trace-id", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .ui = "https://ui.perfetto.dev", .port = PERFETTO_PORT };
	int option;

	while ((option = next_option(argc, argv, ":h", known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 'n')
			options.no_browser = true;
		else if (option == 'u')
			options.ui = optarg;
		else if (option == 's')
			options.step = optarg;
		else if (option == 't' && take_trace_id(argv[0], optarg, &options.trace_id) == 0)
			continue;
		else if (option != 'p')
			return EXIT_USAGE;
		else if (parse_integer(optarg, 0, UINT16_MAX, &options.port))
			return usage_error(argv[0], "--port needs a port number, not '%s'", optarg);
	}
	if (!origin_length(options.ui))
		return usage_error(argv[0], "--ui needs an http:// or https:// address, not '%s'",
				   options.ui);
	return view(argc, argv, &options);
}

const struct command view_command = {
	"view",
	"Open a trace in the Perfetto UI",
	run,
};
