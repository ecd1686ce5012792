// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>

#include "cli/command.h"
#include "cli/holder.h"
#include "cli/job.h"
#include "common/cgroup_fs.h"
#include "common/decimal.h"
#include "common/escape.h"
#include "common/identity.h"
#include "common/log.h"
#include "common/parse.h"

static const char help[] =
	"Usage: asicmon lease list [--json | --csv] [--user USER]\n"
	"       asicmon lease revoke [--kill] ID...\n"
	"List the leases and the requests that wait, or end some. Revoking needs root.\n"
	"\n"
	"      --json       Write JSON\n"
	"      --csv        Write CSV\n"
	"  -u, --user USER  List only those of USER\n"
	"      --kill       Also kill every process of a job that 'asicmon run' started\n"
	"  -h, --help       Show this help\n";

struct lease_options {
	bool help, json, csv, kill, by_user;
	uid_t uid;
};

enum {
	OPTION_JSON = 256,
	OPTION_CSV,
	OPTION_KILL
};

static const struct option long_options[] = {
	{ "json", no_argument, NULL, OPTION_JSON }, { "csv", no_argument, NULL, OPTION_CSV },
	{ "user", required_argument, NULL, 'u' },   { "kill", no_argument, NULL, OPTION_KILL },
	{ "help", no_argument, NULL, 'h' },	    { 0 },
};

static bool is_hidden(const struct asicmon_lease_info *lease)
{
	return lease->flags & ASICMON_LEASE_HIDDEN;
}

static void identify(const struct asicmon_lease_info *lease, struct identity *identity)
{
	identity->command[0] = '\0';
	if (lease->pid)
		identity_read("", (pid_t)lease->pid, identity);
}

static void write_string(struct text *out, const char *key, const char *value)
{
	text_printf(out, ", \"%s\": ", key);
	if (*value)
		escape_json(out, value);
	else
		text_append(out, "null");
}

static void write_number(struct text *out, const char *key, bool known, uint64_t value,
			 int exponent)
{
	text_printf(out, ", \"%s\": ", key);
	if (known)
		decimal_append(out, (int64_t)value, exponent);
	else
		text_append(out, "null");
}

static void write_tiles(struct text *out, const char *key, const struct asicmon_lease_info *lease,
			uint32_t lost)
{
	struct text name = { 0 };

	text_printf(out, ", \"%s\": [", key);
	for (size_t i = 0; i < lease->tile_count; i++) {
		if ((lease->tiles[i]->flags & ASICMON_HELD_LOST) != lost)
			continue;
		text_append(out, name.length ? ", " : "");
		text_clear(&name);
		text_printf(&name, "%s/%u", lease->tiles[i]->id, lease->tiles[i]->tile);
		escape_json(out, text_string(&name));
		out->failed |= name.failed;
	}
	text_append_char(out, ']');
	text_free(&name);
}

static void write_lease(struct text *out, const struct asicmon_lease_info *lease)
{
	const struct passwd *user = is_hidden(lease) ? NULL : getpwuid(lease->uid);
	struct identity identity;

	identify(lease, &identity);
	text_printf(out, "{\"id\": %" PRIu64, lease->id);
	write_number(out, "pid", lease->pid, lease->pid, 0);
	write_string(out, "level", lease->level ? asicmon_level_name(lease->level) : "");
	write_tiles(out, "tiles", lease, 0);
	write_tiles(out, "lost_tiles", lease, ASICMON_HELD_LOST);
	write_string(out, "state", asicmon_lease_state_name(lease->state));
	write_number(out, "count", true, lease->count, 0);
	write_string(out, "unit", lease->flags & ASICMON_LEASE_DEVICES ? "devices" : "tiles");
	text_printf(out, ", \"maintenance\": %s",
		    lease->flags & ASICMON_LEASE_MAINTENANCE ? "true" : "false");
	write_number(out, "uid", !is_hidden(lease), lease->uid, 0);
	write_string(out, "user", user ? user->pw_name : "");
	write_string(out, "command", identity.command);
	write_string(out, "cgroup", lease->cgroup);
	write_string(out, "job", lease->job);
	write_number(out, "seconds", true, lease->duration_ns, -9);
	write_number(out, "held_tile_seconds", true, lease->held_ns, -9);
	write_number(out, "busy_tile_seconds", holder_busy_is_known(lease), lease->busy_ns, -9);
	write_number(out, "errors", true, lease->errors, 0);
	text_append_char(out, '}');
}

static void add_columns(struct table *table, bool csv)
{
	table_add_column(table, csv ? "id" : "ID", TABLE_RIGHT);
	table_add_column(table, csv ? "state" : "STATE", TABLE_LEFT);
	table_add_column(table, csv ? "level" : "LEVEL", TABLE_LEFT);
	table_add_column(table, csv ? "user" : "USER", TABLE_LEFT);
	table_add_column(table, csv ? "pid" : "PID", TABLE_RIGHT);
	table_add_column(table, csv ? "job" : "JOB", TABLE_LEFT);
	table_add_column(table, csv ? "seconds" : "TIME", TABLE_RIGHT);
	table_add_column(table, csv ? "%busy" : "%BUSY", TABLE_RIGHT);
	table_add_column(table, csv ? "tiles" : "TILES", TABLE_LEFT);
}

static void add_row(struct table *table, const struct asicmon_lease_info *lease, bool csv)
{
	uint64_t seconds = lease->duration_ns / 1000000000;
	struct text tiles = { 0 };

	table_addf(table, "%" PRIu64, lease->id);
	table_add(table, asicmon_lease_state_name(lease->state));
	table_add(table, lease->level ? asicmon_level_name(lease->level) : "");
	if (is_hidden(lease))
		table_add(table, "");
	else
		holder_add_user(table, lease->uid);
	table_addf(table, "%.0u", lease->pid);
	table_add(table, lease->job);
	if (csv)
		table_addf(table, "%.3f", (double)lease->duration_ns / 1e9);
	else
		table_addf(table, "%" PRIu64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
			   (int)(seconds % 60));
	if (holder_busy_is_known(lease) && lease->held_ns)
		table_addf(table, "%.1f", 100 * (double)lease->busy_ns / (double)lease->held_ns);
	else
		table_add(table, "");

	holder_append_tiles(&tiles, lease);
	if (!lease->tile_count && !csv)
		text_printf(&tiles, "(wants %u %s%s)", lease->count,
			    lease->flags & ASICMON_LEASE_DEVICES ? "device" : "tile",
			    lease->count == 1 ? "" : "s");
	table_add(table, text_string(&tiles));
	text_free(&tiles);
}

static void write_list(struct text *out, struct asicmon_lease_info **leases,
		       const struct lease_options *options)
{
	struct table table = { 0 };
	size_t shown = 0;

	add_columns(&table, options->csv);
	text_append(out, options->json ? "{\"leases\": [" : "");
	for (; *leases; leases++) {
		if (options->by_user && (is_hidden(*leases) || (*leases)->uid != options->uid))
			continue;
		if (options->json) {
			text_append(out, shown++ ? ", " : "");
			write_lease(out, *leases);
		} else {
			add_row(&table, *leases, options->csv);
		}
	}
	if (options->json)
		text_append(out, "]}\n");
	else if (options->csv)
		table_write_csv(&table, true, out);
	else
		table_write_aligned(&table, out);
	table_free(&table);
}

static int list_leases(struct asicmon *host, const struct lease_options *options)
{
	struct asicmon_lease_info **leases;
	int status, count = asicmon_lease_list(host, &leases);
	struct text out = { 0 };

	if (count < 0) {
		log_error("cannot list the leases: %s", strerror(-count));
		return EXIT_FAILURE;
	}
	write_list(&out, leases, options);
	status = print_text(&out);
	text_free(&out);
	asicmon_lease_list_free(leases);
	return status;
}

/* Any other cgroup may hold far more than the job. */
static bool kill_job(const struct asicmon_lease_info *lease)
{
	const char *leaf = strrchr(lease->cgroup, '/');
	uint64_t id = cgroup_to_id(lease->cgroup);
	int err;

	if (!leaf || strncmp(leaf + 1, JOB_CGROUP_PREFIX, strlen(JOB_CGROUP_PREFIX)) != 0) {
		log_error(
			"revoked lease %" PRIu64
			", but killed nothing: its cgroup '%s' is not one that 'asicmon run' made",
			lease->id, lease->cgroup);
		return false;
	}
	err = id == lease->cgroup_id ? cgroup_write(lease->cgroup, "cgroup.kill", "1") : 0;
	if (!err || !cgroup_to_id(lease->cgroup))
		return true;
	log_error("cannot kill the processes of %s: %s", lease->cgroup, strerror(-err));
	return false;
}

static bool revoke_lease(struct asicmon *host, uint64_t id, bool kill)
{
	struct asicmon_lease_info *lease;
	int err = asicmon_lease_find(host, id, &lease);
	bool done;

	if (!err)
		err = asicmon_lease_revoke(host, id);
	/* It was over already, and has only processes left to kill. */
	if (err == -ENOENT && lease)
		err = 0;
	if (err == -ENOENT)
		log_error("no lease %" PRIu64 "; 'asicmon lease list' lists them", id);
	else if (err)
		log_error("cannot revoke lease %" PRIu64 ": %s", id,
			  err == -EPERM ? "only root may" : strerror(-err));
	done = !err && (!kill || kill_job(lease));
	asicmon_lease_info_free(lease);
	return done;
}

static int revoke_leases(struct asicmon *host, char *const *ids, bool kill)
{
	int status = EXIT_SUCCESS;

	for (; *ids; ids++) {
		if (!revoke_lease(host, strtoull(*ids, NULL, 10), kill))
			status = EXIT_FAILURE;
	}
	return status;
}

static int parse_options(int argc, char **argv, struct lease_options *options)
{
	int option;

	while ((option = next_option(argc, argv, ":u:h", long_options)) != -1) {
		if (option == '?' ||
		    (option == 'u' && holder_parse_user("lease", optarg, &options->uid)))
			return EXIT_USAGE;
		options->by_user |= option == 'u';
		options->help |= option == 'h';
		options->json |= option == OPTION_JSON;
		options->csv |= option == OPTION_CSV;
		options->kill |= option == OPTION_KILL;
	}
	if (options->json && options->csv)
		return usage_error("lease", "choose one of --json and --csv");
	return 0;
}

static int check_words(char *const *words, const struct lease_options *options)
{
	int64_t id;

	if (!words[0] || strcmp(words[0], "list") == 0) {
		if (words[0] && words[1])
			return usage_error("lease", "unexpected '%s'", words[1]);
		return options->kill ? usage_error("lease", "--kill is for 'revoke'") : 0;
	}
	if (strcmp(words[0], "revoke") != 0)
		return usage_error("lease", "'%s' is neither 'list' nor 'revoke'", words[0]);
	if (options->json || options->csv || options->by_user)
		return usage_error("lease", "--json, --csv and --user are for 'list'");
	if (!words[1])
		return usage_error("lease", "the id of a lease is needed");
	while (*++words) {
		if (parse_integer(*words, 1, INT64_MAX, &id))
			return usage_error("lease", "'%s' is not the id of a lease", *words);
	}
	return 0;
}

static int run_lease(int argc, char **argv)
{
	struct lease_options options = { 0 };
	int status = parse_options(argc, argv, &options);
	char *const *words = argv + optind;
	struct asicmon *host;

	if (status || options.help)
		return status ?: print_string(help);
	if (check_words(words, &options))
		return EXIT_USAGE;
	host = holder_open_host();
	if (!host)
		return EXIT_FAILURE;
	if (words[0] && strcmp(words[0], "revoke") == 0)
		status = revoke_leases(host, words + 1, options.kill);
	else
		status = list_leases(host, &options);
	asicmon_close(host);
	return status;
}

const struct command lease_command = {
	.name = "lease",
	.summary = "List or revoke leases",
	.run = run_lease,
};
