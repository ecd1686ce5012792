// SPDX-License-Identifier: MIT
#include <pwd.h>
#include <stdio.h>

#include "atrace/analysis/sheet.h"
#include "atrace/collect/client/commands.h"
#include "atrace/collect/client/source.h"
#include "common/array.h"
#include "common/collection_id.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/table.h"

#define DEFAULT_ROWS 20

static const char help[] =
	"Usage: atrace list [OPTION...] [ID]\n"
	"Show your stored collections, newest first. With an ID, fetch its files and show where\n"
	"they are. Every command that takes a trace also takes an ID.\n"
	"\n"
	"  -n, --top N   Collections to show (20; 0 for all)\n"
	"      --job ID  Only those of this job\n"
	"      --json    As JSON; with an ID, the manifest\n"
	"      --csv     As CSV\n"
	"  -h, --help    Show this help\n"
	"\n"
	"ATRACE_STORE chooses the store: a folder, agent://HOST or s3://BUCKET/PREFIX.\n";

struct options {
	int64_t top;
	const char *job;
	bool json, csv;
};

static void add_columns(struct table *table, const char *const *titles, size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_add_column(table, titles[i] + (titles[i][0] == '>'),
				 titles[i][0] == '>' ? TABLE_RIGHT : TABLE_LEFT);
}

static void add_size(struct table *table, int64_t bytes, bool exact)
{
	if (exact)
		table_addf(table, "%lld", (long long)bytes);
	else if (bytes < 1 << 20)
		table_addf(table, "%.1f KiB", (double)bytes / (1 << 10));
	else
		table_addf(table, "%.1f MiB", (double)bytes / (1 << 20));
}

static void add_time(struct table *table, int64_t ns)
{
	struct text text = { 0 };

	append_duration(&text, ns);
	table_add(table, whole_text(&text));
	text_free(&text);
}

static void add_request(struct table *table, const json_t *request)
{
	static const char *const kinds[] = { "job", "cgroup", "device", "pid", "lease" };
	const json_t *value;
	size_t i = 0;

	while (!(value = json_object_get(request, kinds[i])) && i + 1 < ARRAY_SIZE(kinds))
		i++;
	if (json_is_string(value))
		table_addf(table, "%s %s", kinds[i], json_string_value(value));
	else
		table_addf(table, "%s %lld", kinds[i], json_integer_value(value));
	if (json_member_integer(request, "iterations"))
		table_addf(table, "%lld iterations",
			   (long long)json_member_integer(request, "iterations"));
	else
		add_time(table, (int32_t)json_member_integer(request, "duration_ms") * 1000000LL);
	table_add(table, json_member_text(request, "note"));
}

static void fill_collections(struct table *table, const json_t *rows, bool csv)
{
	static const char *const titles[] = {
		"ID", "USER", "STATE", ">HOSTS", ">SIZE", "TARGET", ">LENGTH", "NOTE",
	};
	const json_t *row;
	size_t i;

	add_columns(table, titles, ARRAY_SIZE(titles));
	json_array_foreach(rows, i, row) {
		const struct passwd *account = getpwuid(json_member_integer(row, "owner"));

		table_add(table, json_member_text(row, "id"));
		if (account)
			table_add(table, account->pw_name);
		else
			table_addf(table, "%lld", (long long)json_member_integer(row, "owner"));
		table_add(table, json_member_is_true(row, "complete") ? "complete" : "partial");
		table_addf(table, "%lld/%lld", (long long)json_member_integer(row, "hosts_stored"),
			   (long long)json_member_integer(row, "host_count"));
		add_size(table, json_member_integer(row, "bytes"), csv);
		add_request(table, json_object_get(row, "request"));
	}
}

static void fill_files(struct table *table, const json_t *manifest, bool csv)
{
	static const char *const titles[] = { "HOST", ">CLOCK", "TRACER", ">PID", ">SIZE", "FILE" };
	const json_t *host, *file;
	size_t i, j;

	add_columns(table, titles, ARRAY_SIZE(titles));
	json_array_foreach(json_object_get(manifest, "hosts"), i, host) {
		json_array_foreach(json_object_get(host, "files"), j, file) {
			table_add(table, json_member_text(host, "name"));
			table_addf(table, "%+.3f s",
				   (double)json_member_integer(host, "clock_offset_ns") / 1e9);
			table_add(table, json_member_text(file, "tracer"));
			table_addf(table, "%lld", (long long)json_member_integer(file, "pid"));
			add_size(table, json_member_integer(file, "bytes"), csv);
			table_add(table, json_member_text(file, "path"));
		}
	}
}

static void tell_what_lacks(const json_t *manifest)
{
	const json_t *hosts = json_object_get(manifest, "hosts"), *host, *problem;
	int64_t silent =
		json_member_integer(manifest, "host_count") - (int64_t)json_array_size(hosts);
	size_t i, j;

	json_array_foreach(hosts, i, host) {
		json_array_foreach(json_object_get(host, "problems"), j, problem)
			log_warning("%s: %s", json_member_text(host, "name"),
				    json_string_value(problem) ?: "");
	}
	if (silent > 0)
		log_warning("hosts that have stored nothing so far: %lld", (long long)silent);
}

/* Takes over @reply and @table. */
static int print(json_t *reply, struct table *table, const struct options *options)
{
	struct text out = { 0 };
	int status;

	if (options->json) {
		json_append_line(&out, reply);
	} else if (options->csv) {
		table_lower_titles(table);
		table_write_csv(table, true, &out);
	} else {
		table_write_aligned(table, &out);
	}
	status = print_text(&out);
	text_free(&out);
	table_free(table);
	json_decref(reply);
	return status;
}

static int show_one(const char *id, const struct options *options)
{
	struct table table = { 0 };
	struct problem problem;
	json_t *manifest = source_open(id, &problem);

	if (!manifest || fetch_files(manifest, &problem)) {
		log_error("%s", problem.text);
		json_decref(manifest);
		return EXIT_FAILURE;
	}
	tell_what_lacks(manifest);
	fill_files(&table, manifest, options->csv);
	return print(manifest, &table, options);
}

static int show_all(const struct options *options)
{
	struct table table = { 0 };
	struct problem problem;
	json_t *reply = source_list(options->job ? 0 : options->top, &problem), *rows, *why;
	size_t i;

	if (!reply) {
		log_error("%s", problem.text);
		return EXIT_FAILURE;
	}
	json_array_foreach(json_object_get(reply, "unreadable"), i, why)
		log_warning("%s", json_string_value(why) ?: "");
	rows = json_object_get(reply, "collections");
	for (i = 0; options->job && i < json_array_size(rows);) {
		const json_t *request = json_object_get(json_array_get(rows, i), "request");

		if (strcmp(json_member_text(request, "job"), options->job) != 0 ||
		    (options->top && (int64_t)i >= options->top))
			json_array_remove(rows, i);
		else
			i++;
	}
	fill_collections(&table, rows, options->csv);
	return print(reply, &table, options);
}

int run_list(int argc, char **argv)
{
	static const struct option known[] = {
		{ "top", required_argument, NULL, 'n' }, { "job", required_argument, NULL, 'J' },
		{ "json", no_argument, NULL, 'j' },	 { "csv", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },	 { 0 },
	};
	struct options options = { .top = DEFAULT_ROWS };
	int option;

	while ((option = next_option(argc, argv, ":hn:", known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == '?')
			return EXIT_USAGE;
		if (option == 'n' && parse_integer(optarg, 0, INT32_MAX, &options.top))
			return usage_error(argv[0], "--top takes a whole number, not '%s'", optarg);
		options.job = option == 'J' ? optarg : options.job;
		options.json |= option == 'j';
		options.csv |= option == 'c';
	}
	if (options.json && options.csv)
		return usage_error(argv[0], "choose one of --json and --csv");
	if (optind == argc)
		return show_all(&options);
	if (optind + 1 < argc || collection_id_time(argv[optind]) < 0)
		return usage_error(argv[0], "'%s' is not one collection's id", argv[argc - 1]);
	return show_one(argv[optind], &options);
}
