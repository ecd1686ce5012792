// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>

#include "cli/command.h"
#include "cli/holder.h"
#include "common/cgroup_fs.h"
#include "common/escape.h"
#include "common/log.h"
#include "common/parse.h"

static const char help[] =
	"Usage: asicmon quota [list] [OWNER] [--json | --csv]\n"
	"       asicmon quota set OWNER --tiles N\n"
	"       asicmon quota remove OWNER\n"
	"Show or change how many tiles an owner may hold at once. Changes need root.\n"
	"\n"
	"OWNER is one of:\n"
	"  -u, --user USER    A user's name or number\n"
	"      --cgroup PATH  A cgroup with all below it, such as /system.slice\n"
	"      --default      Each user who has no quota of their own\n"
	"\n"
	"      --json         Write JSON\n"
	"      --csv          Write CSV\n"
	"  -h, --help         Show this help\n";

struct quota {
	enum asicmon_quota_kind kind;
	uint64_t id;
	uint32_t max_tiles, held_tiles;
};

struct quota_options {
	bool help, json, csv;
	struct quota quota; /* its kind is 0 if no owner was given */
};

enum {
	OPTION_JSON = 256,
	OPTION_CSV,
	OPTION_CGROUP,
	OPTION_DEFAULT,
	OPTION_TILES
};

static const struct option long_options[] = {
	{ "user", required_argument, NULL, 'u' },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "default", no_argument, NULL, OPTION_DEFAULT },
	{ "tiles", required_argument, NULL, OPTION_TILES },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "csv", no_argument, NULL, OPTION_CSV },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int parse_owner(int option, const char *value, struct quota *quota)
{
	uid_t uid = 0;

	if (quota->kind)
		return usage_error("quota", "choose one of --user, --cgroup and --default");
	if (option == OPTION_CGROUP) {
		quota->kind = ASICMON_QUOTA_CGROUP;
		quota->id = cgroup_to_id(value);
		if (!quota->id)
			return usage_error("quota",
					   "no cgroup '%s'; give its path as /proc/PID/cgroup does",
					   value);
		return 0;
	}
	if (option == 'u' && holder_parse_user("quota", value, &uid))
		return EXIT_USAGE;
	quota->kind = option == 'u' ? ASICMON_QUOTA_USER : ASICMON_QUOTA_DEFAULT;
	quota->id = uid;
	return 0;
}

static int parse_options(int argc, char **argv, struct quota_options *options)
{
	int64_t tiles = ASICMON_NO_QUOTA;
	int option;

	while ((option = next_option(argc, argv, ":u:h", long_options)) != -1) {
		bool is_owner =
			option == 'u' || option == OPTION_CGROUP || option == OPTION_DEFAULT;

		if (option == '?' || (is_owner && parse_owner(option, optarg, &options->quota)))
			return EXIT_USAGE;
		if (option == OPTION_TILES && parse_integer(optarg, 0, INT32_MAX, &tiles))
			return usage_error("quota", "--tiles must be 0 or more, not '%s'", optarg);
		options->help |= option == 'h';
		options->json |= option == OPTION_JSON;
		options->csv |= option == OPTION_CSV;
	}
	options->quota.max_tiles = tiles;
	if (options->json && options->csv)
		return usage_error("quota", "choose one of --json and --csv");
	if (argc - optind > 1)
		return usage_error("quota", "unexpected '%s'", argv[optind + 1]);
	return 0;
}

static const char *kind_name(const struct quota *quota)
{
	if (quota->kind == ASICMON_QUOTA_DEFAULT)
		return "default";
	return quota->kind == ASICMON_QUOTA_USER ? "user" : "cgroup";
}

/* False for a user with no name, and for a cgroup that is gone or out of sight. */
static bool find_name(const struct quota *quota, char name[PATH_MAX])
{
	const struct passwd *user = quota->kind == ASICMON_QUOTA_USER ? getpwuid(quota->id) : NULL;

	if (quota->kind == ASICMON_QUOTA_CGROUP)
		return cgroup_from_id(quota->id, name);
	return user && memccpy(name, user->pw_name, '\0', PATH_MAX);
}

static void write_number(struct text *out, const char *key, bool known, uint64_t value)
{
	if (known)
		text_printf(out, ", \"%s\": %" PRIu64, key, value);
	else
		text_printf(out, ", \"%s\": null", key);
}

static void write_json(struct text *out, const struct quota *quota)
{
	bool has_owner = quota->kind != ASICMON_QUOTA_DEFAULT;
	char name[PATH_MAX];

	text_printf(out, "%s{\"kind\": \"%s\", \"name\": ", out->length ? ", " : "",
		    kind_name(quota));
	if (find_name(quota, name))
		escape_json(out, name);
	else
		text_append(out, "null");
	write_number(out, "id", has_owner, quota->id);
	write_number(out, "max_tiles", quota->max_tiles != ASICMON_NO_QUOTA, quota->max_tiles);
	write_number(out, "held_tiles", has_owner, quota->held_tiles);
	text_append_char(out, '}');
}

static void add_number(struct table *table, bool known, uint64_t value)
{
	if (known)
		table_addf(table, "%" PRIu64, value);
	else
		table_add(table, "");
}

static void add_row(struct table *table, const struct quota *quota)
{
	bool has_owner = quota->kind != ASICMON_QUOTA_DEFAULT;
	char name[PATH_MAX];

	table_add(table, kind_name(quota));
	if (find_name(quota, name))
		table_add(table, name);
	else
		add_number(table, has_owner, quota->id);
	add_number(table, has_owner, quota->held_tiles);
	add_number(table, quota->max_tiles != ASICMON_NO_QUOTA, quota->max_tiles);
}

/* Adds the given quota, or all, to @json if there is one and else to @table. */
static int gather(struct asicmon *host, struct quota quota, struct text *json, struct table *table)
{
	bool all = !quota.kind;
	int ret;

	do {
		ret = all ? asicmon_quota_next(host, &quota.kind, &quota.id) : 1;
		if (ret <= 0)
			return ret;
		ret = asicmon_quota_get(host, quota.kind, quota.id, &quota.max_tiles,
					&quota.held_tiles);
		if (!ret && json)
			write_json(json, &quota);
		else if (!ret)
			add_row(table, &quota);
		else if (ret != -ENOENT)
			return ret;
	} while (all);
	return 0;
}

static int list_quotas(struct asicmon *host, const struct quota_options *options)
{
	struct text items = { 0 }, out = { 0 };
	struct table table = { 0 };
	int err, status;

	table_add_column(&table, options->csv ? "kind" : "KIND", TABLE_LEFT);
	table_add_column(&table, options->csv ? "owner" : "OWNER", TABLE_LEFT);
	table_add_column(&table, options->csv ? "held_tiles" : "HELD", TABLE_RIGHT);
	table_add_column(&table, options->csv ? "max_tiles" : "LIMIT", TABLE_RIGHT);
	err = gather(host, options->quota, options->json ? &items : NULL, &table);
	if (err)
		log_error("cannot read the quotas: %s", strerror(-err));
	else if (options->json)
		text_printf(&out, "{\"quotas\": [%s]}\n", text_string(&items));
	else if (options->csv)
		table_write_csv(&table, true, &out);
	else
		table_write_aligned(&table, &out);
	out.failed |= items.failed;
	status = err ? EXIT_FAILURE : print_text(&out);
	table_free(&table);
	text_free(&items);
	text_free(&out);
	return status;
}

static int change_quota(struct asicmon *host, const struct quota *quota)
{
	int err = asicmon_quota_set(host, quota->kind, quota->id, quota->max_tiles);

	if (err)
		log_error("cannot change the quota: %s",
			  err == -EPERM ? "only root may" : strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int check_verb(const char *verb, const struct quota *quota)
{
	bool is_set = strcmp(verb, "set") == 0, is_list = strcmp(verb, "list") == 0;

	if (!is_set && !is_list && strcmp(verb, "remove") != 0)
		return usage_error("quota", "'%s' is not 'list', 'set' or 'remove'", verb);
	if (!is_list && !quota->kind)
		return usage_error("quota", "'%s' needs --user, --cgroup or --default", verb);
	if (is_set != (quota->max_tiles != ASICMON_NO_QUOTA))
		return usage_error("quota",
				   is_set ? "'set' needs --tiles" : "--tiles is for 'set'");
	return 0;
}

static int run_quota(int argc, char **argv)
{
	struct quota_options options = { 0 };
	int status = parse_options(argc, argv, &options);
	const char *verb = optind < argc ? argv[optind] : "list";
	struct asicmon *host;

	if (status || options.help)
		return status ?: print_string(help);
	if (check_verb(verb, &options.quota))
		return EXIT_USAGE;
	host = holder_open_host();
	if (!host)
		return EXIT_FAILURE;
	if (strcmp(verb, "list") == 0)
		status = list_quotas(host, &options);
	else
		status = change_quota(host, &options.quota);
	asicmon_close(host);
	return status;
}

const struct command quota_command = {
	.name = "quota",
	.summary = "Show or set how many tiles users and cgroups may hold",
	.run = run_quota,
};
