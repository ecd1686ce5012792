// SPDX-License-Identifier: MIT
#include "cli/manage.h"

#include <time.h>

#include "common/device_name.h"
#include "common/escape.h"
#include "common/log.h"

#define MAX_OPTIONS 8

enum {
	OPTION_JSON = 256,
	OPTION_CSV,
	OPTION_OWN,
};

static void list_options(const struct manage_syntax *syntax, struct option *options)
{
	*options++ = (struct option){ "help", no_argument, NULL, 'h' };
	*options++ = (struct option){ "json", no_argument, NULL, OPTION_JSON };
	if (syntax->has_csv)
		*options++ = (struct option){ "csv", no_argument, NULL, OPTION_CSV };
	for (int i = 0; syntax->options && syntax->options[i].name && i < MAX_OPTIONS; i++)
		*options++ = (struct option){ syntax->options[i].name, !!syntax->options[i].value,
					      NULL, OPTION_OWN + i };
}

int manage_parse(int argc, char **argv, const struct manage_syntax *syntax,
		 struct manage_call *call)
{
	struct option options[MAX_OPTIONS + 4] = { 0 };
	int option;

	*call = (struct manage_call){ .command = argv[0] };
	list_options(syntax, options);
	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == 'h')
			return print_string(syntax->help);
		if (option == OPTION_JSON)
			call->json = true;
		else if (option == OPTION_CSV)
			call->csv = true;
		else if (option < OPTION_OWN)
			return EXIT_USAGE;
		else if (syntax->options[option - OPTION_OWN].value)
			*syntax->options[option - OPTION_OWN].value = optarg;
		else
			*syntax->options[option - OPTION_OWN].flag = true;
	}
	call->operands = argv + optind;
	call->operand_count = argc - optind;
	if (call->json && call->csv)
		return usage_error(argv[0], "choose one of --json and --csv");
	if (call->operand_count < syntax->least)
		return usage_error(argv[0], "%s is needed", syntax->needs);
	if (call->operand_count > syntax->most)
		return usage_error(argv[0], "unexpected argument '%s'",
				   call->operands[syntax->most]);
	return MANAGE_GO_ON;
}

json_t *manage_request(const char *method, const char *prefix, const char *word, const char *suffix,
		       json_t *body, int timeout_ms)
{
	struct text path = { 0 };
	json_t *reply;

	text_append(&path, prefix);
	client_append_encoded(&path, word);
	text_append(&path, suffix);
	reply = client_call(method, text_string(&path), body, timeout_ms);
	text_free(&path);
	json_decref(body);
	return reply;
}

int manage_print(const struct manage_call *call, json_t *reply, manage_writer *write)
{
	struct text out = { 0 };
	json_t *warning;
	int status;
	size_t i;

	if (!reply)
		return EXIT_FAILURE;
	if (call->json)
		json_append_line(&out, reply);
	else
		write(call, reply, &out);
	status = print_text(&out);
	json_array_foreach(json_object_get(reply, "warnings"), i, warning)
		log_warning("%s", json_string_value(warning) ?: "");
	text_free(&out);
	json_decref(reply);
	return status;
}

void manage_write_table(const struct manage_call *call, struct table *table, struct text *out)
{
	if (call->csv) {
		table_lower_titles(table);
		table_write_csv(table, true, out);
	} else {
		table_write_aligned(table, out);
	}
	table_free(table);
}

void manage_add_columns(struct table *table, const char *const *titles)
{
	for (; *titles; titles++)
		table_add_column(table, *titles,
				 strcmp(*titles, "COUNT") ? TABLE_LEFT : TABLE_RIGHT);
}

void manage_add_time(const struct manage_call *call, struct table *table, const char *time)
{
	struct tm parts = { 0 };
	time_t seconds;
	char local[32];

	if (call->csv || !strptime(time, "%Y-%m-%dT%H:%M:%S", &parts)) {
		table_add(table, time);
		return;
	}
	seconds = timegm(&parts);
	strftime(local, sizeof(local), "%F %T", localtime_r(&seconds, &parts));
	table_add(table, local);
}

bool manage_device_has_name(const json_t *device, const char *name)
{
	return device_has_name(json_member_text(device, "id"), json_member_text(device, "uuid"),
			       name);
}

const char *manage_part_name(const json_t *record, char name[96])
{
	const json_t *tile = json_object_get(record, "tile");

	snprintf(name, 96, json_is_integer(tile) ? "%s/%lld" : "%s",
		 json_member_text(record, "device"), (long long)json_integer_value(tile));
	return name;
}

void manage_line(struct text *out, const char *format, ...)
{
	char line[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	escape_terminal(out, line);
	text_append_char(out, '\n');
}
