// SPDX-License-Identifier: MIT
/* asimov new */
#include <ctype.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

#include "survey.h"
#include "tool.h"

#define MAX_LINES 100
#define MAX_FIELDS 8 /* of one file */
#define NAME_SIZE 40
#define LINE_SIZE 512

struct draft {
	struct survey survey; /* first, for the callback */
	char text[(2 * MAX_LINES + 16) * LINE_SIZE];
	size_t length;
	FILE *errors; /* what the compiler says of lines that are tried and dropped */
	unsigned int definitions, comments, left_out;
	char test[2 * LINE_SIZE];
};

static const struct sensor {
	const char *type;
	const char *item;
	const char *statement;
	const char *first_name; /* for the first of its kind */
	const char *noun;
} sensors[] = {
	{ "temp", "input", "gauge", "temperature", "temperature" },
	{ "power", "average", "gauge", "power", "average_power" },
	{ "power", "input", "gauge", "power", "power" },
	{ "power", "cap", "gauge", "power_limit", "power_limit" },
	{ "power", "max", "gauge", "power_limit", "power_limit" },
	{ "energy", "input", "counter", "energy", "energy" },
	{ "fan", "input", "gauge", "fan_speed", "speed" },
	{ "freq", "input", "gauge", NULL, "clock" },
	{ "in", "input", "gauge", NULL, "voltage" },
	{ "curr", "input", "gauge", NULL, "current" },
};

static const struct {
	const char *suffix;
	const char *unit;
} suffixes[] = {
	{ "_percent", "percent" }, { "_bytes", "bytes" }, { "_kib", "KiB" }, { "_mib", "MiB" },
	{ "_ns", "ns" },	   { "_us", "us" },	  { "_ms", "ms" },   { "_hz", "Hz" },
	{ "_khz", "kHz" },	   { "_mhz", "MHz" },	  { "_uw", "uW" },   { "_mw", "mW" },
	{ "_uj", "uJ" },	   { "_mj", "mJ" },	  { "_mv", "mV" },   { "_ma", "mA" },
	{ "_rpm", "rpm" },	   { "_count", "count" },
};

/* The compiler knows which names are taken or reserved, so a line stays only if it compiles. */
static bool PRINTF_LIKE(2) try_line(struct draft *draft, const char *format, ...)
{
	struct compilation job = { .path = "draft", .text = draft->text, .errors = draft->errors };
	size_t room = sizeof(draft->text) - draft->length;
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	length = vsnprintf(draft->text + draft->length, room, format, arguments);
	va_end(arguments);
	job.length = draft->length + length;
	if (length >= room || !compile(&job))
		return false;
	draft->length = job.length;
	return true;
}

static void make_name(char name[NAME_SIZE], const char *text)
{
	size_t length = strlen(text);

	/* The end of a path says the most. */
	text += length >= NAME_SIZE ? length - NAME_SIZE + 1 : 0;
	while (*text && !isalpha((unsigned char)*text))
		text++;
	for (length = 0; text[length]; length++)
		name[length] =
			isalnum((unsigned char)text[length]) ? (char)tolower(text[length]) : '_';
	name[length] = '\0';
}

static bool is_quotable(const char *text)
{
	for (; *text; text++) {
		if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\')
			return false;
	}
	return true;
}

static bool define(struct draft *draft, const char *statement, const char *name, const char *value,
		   const char *comment)
{
	/* These would hide the functions that later lines call. */
	static const char *const functions[] = {
		"read", "text", "node", "hwmon", "number", "fields"
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (same(name, functions[i]))
			return false;
	}
	if (draft->definitions == MAX_LINES ||
	    !try_line(draft, "    %s %s = %s%s%s\n", statement, name, value,
		      *comment ? "    # " : "", comment))
		return false;
	draft->definitions++;
	return true;
}

/* Class entries are numbered in the order of probing, so the number becomes a star. */
static void write_node(char text[LINE_SIZE / 4], const struct asimov_node *node)
{
	snprintf(text, LINE_SIZE / 4, "node(\"%s\", \"%.*s*\")", node->class,
		 (int)strcspn(node->name, "0123456789"), node->name);
}

static void write_path(char path[LINE_SIZE / 2], const struct survey_file *file)
{
	char node[LINE_SIZE / 4];

	if (!file->node) {
		snprintf(path, LINE_SIZE / 2, "\"%s\"", file->path);
		return;
	}
	write_node(node, file->node);
	snprintf(path, LINE_SIZE / 2, "%s + \"/%s\"", node, file->path);
}

static void write_sensor(char value[LINE_SIZE], const struct sensor *sensor, unsigned long channel,
			 const struct asimov_node *node)
{
	char item[32] = "", under[LINE_SIZE / 4] = "";

	if (!same(sensor->item, "input"))
		snprintf(item, sizeof(item), ", item=\"%s\"", sensor->item);
	if (node && !same(node->class, "hwmon"))
		write_node(under, node);
	snprintf(value, LINE_SIZE, "hwmon(\"%s\", %lu%s%s%s)", sensor->type, channel, item,
		 *under ? ", under=" : "", under);
}

static void add_sensor(struct draft *draft, const struct survey_file *file)
{
	const char *base = basename(file->path);

	for (size_t i = 0; i < ARRAY_SIZE(sensors); i++) {
		const struct sensor *sensor = &sensors[i];
		char value[LINE_SIZE], name[ASICMON_NAME_SIZE], *end;
		unsigned long channel;

		if (strncmp(base, sensor->type, strlen(sensor->type)) != 0)
			continue;
		channel = strtoul(base + strlen(sensor->type), &end, 10);
		if (*end != '_' || !same(end + 1, sensor->item))
			continue;
		write_sensor(value, sensor, channel, file->node);
		snprintf(name, sizeof(name), "%s%lu_%s", sensor->type, channel, sensor->noun);
		if (!sensor->first_name ||
		    !define(draft, sensor->statement, sensor->first_name, value, ""))
			draft->left_out += !define(draft, sensor->statement, name, value, "");
	}
}

/* Takes the unit off the end of @name. */
static const char *take_unit(char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strrchr(name, '_');

		if (suffix && same(suffix, suffixes[i].suffix)) {
			*suffix = '\0';
			return suffixes[i].unit;
		}
	}
	return NULL;
}

/* @unit is NULL if only the end of @label can tell. */
static bool add_gauge(struct draft *draft, const char *label, const char *source, const char *unit,
		      long long number, char test[LINE_SIZE / 4])
{
	char raw_name[NAME_SIZE + 4] = "raw_", *name = raw_name + strlen(raw_name);
	char value[LINE_SIZE + NAME_SIZE], comment[64];
	const char *named_unit;

	make_name(name, label);
	named_unit = take_unit(name);
	unit = unit ?: named_unit;
	snprintf(value, sizeof(value), "%s as %s", source, unit ?: "count");
	snprintf(comment, sizeof(comment), "%lld%s", number, unit ? "" : ", unit unknown");
	if (!define(draft, "gauge", name, value, comment)) {
		name = raw_name;
		if (!define(draft, "gauge", name, value, comment))
			return false;
	}
	if (test)
		snprintf(test, LINE_SIZE / 4, "%s == %lld %s", name, number, unit ?: "count");
	return true;
}

static void add_number(struct draft *draft, const struct survey_file *file, long long number)
{
	char path[LINE_SIZE / 2], source[LINE_SIZE], test[LINE_SIZE / 4];

	write_path(path, file);
	snprintf(source, sizeof(source), "read(%s)", path);
	if (!add_gauge(draft, file->path, source, NULL, number, test))
		draft->left_out++;
	else if (!*draft->test && !file->node && number >= 0)
		snprintf(draft->test, sizeof(draft->test),
			 "        given %s = %lld\n        expect %s\n", path, number, test);
}

/* For a file such as "37 %", of which @rest follows the number. */
static bool add_quantity(struct draft *draft, const struct survey_file *file, long long number,
			 const char *rest)
{
	char path[LINE_SIZE / 2], source[LINE_SIZE], word[16], more;
	const char *name;
	struct unit unit;

	if (sscanf(rest, "%15s %c", word, &more) != 1)
		return false;
	name = same(word, "%") ? "percent" : word;
	write_path(path, file);
	snprintf(source, sizeof(source), "number(text(%s))", path);
	return find_unit(name, &unit) && add_gauge(draft, file->path, source, name, number, NULL);
}

/* For a line such as "corrected: 3". Half of the draft is kept for sensors and plain files. */
static bool add_field(struct draft *draft, const struct survey_file *file, const char *line)
{
	char path[LINE_SIZE / 2], source[LINE_SIZE], label[LINE_SIZE], *end;
	int length = (int)strcspn(line, ":=\n");
	const char *value = line + length + 1;
	long long number;

	if (draft->definitions >= MAX_LINES / 2 || length >= NAME_SIZE ||
	    !isalpha((unsigned char)*line) || (line[length] != ':' && line[length] != '='))
		return false;
	number = strtoll(value, &end, 10);
	if (end == value || end + strspn(end, " \t\r") != strchrnul(line, '\n'))
		return false;
	while (isblank((unsigned char)line[length - 1]))
		length--;
	write_path(path, file);
	snprintf(label, sizeof(label), "%s_%.*s", file->path, length, line);
	snprintf(source, sizeof(source), "fields(%s)[\"%.*s\"]", path, length, line);
	return is_quotable(label) && add_gauge(draft, label, source, NULL, number, NULL);
}

/* Returns whether every line was drafted. */
static bool add_fields(struct draft *draft, const struct survey_file *file)
{
	unsigned int lines = 0, drafted = 0;

	for (const char *line = file->data; *(line += strspn(line, " \t\r\n"));
	     line = strchrnul(line, '\n')) {
		drafted += drafted < MAX_FIELDS && add_field(draft, file, line);
		lines++;
	}
	return lines && drafted == lines;
}

static void add_comment(struct draft *draft, const struct survey_file *file)
{
	char path[LINE_SIZE / 2];

	write_path(path, file);
	if (draft->comments++ >= MAX_LINES || !try_line(draft, "    # More is in %s\n", path))
		draft->left_out++;
}

static void add_fact(struct draft *draft, const struct survey_file *file)
{
	char path[LINE_SIZE / 2], value[LINE_SIZE], name[NAME_SIZE];

	write_path(path, file);
	make_name(name, file->path);
	snprintf(value, sizeof(value), "text(%s)", path);
	draft->left_out += !define(draft, "fact", name, value, "");
}

static bool is_fact(const char *path)
{
	return rule_applies("mask", path) || strstr(path, "version") || strstr(path, "firmware") ||
	       strstr(path, "model") || strstr(path, "product");
}

static void add_file(struct survey *survey, const struct survey_file *file)
{
	struct draft *draft = (struct draft *)survey;
	char *end;
	long long number = strtoll(file->data, &end, 10);

	if (rule_applies("common", file->path) || !is_quotable(file->path))
		return;
	if ((file->node && same(file->node->class, "hwmon")) || !fnmatch("hwmon*/*", file->path, 0))
		add_sensor(draft, file);
	else if (is_fact(file->path))
		add_fact(draft, file);
	else if (end != file->data && !end[strspn(end, " \t\r\n")])
		add_number(draft, file, number);
	else if (end == file->data ? !add_fields(draft, file) :
				     !add_quantity(draft, file, number, end))
		add_comment(draft, file);
}

static bool start(struct draft *draft)
{
	const struct asicmon_device_info *info = &draft->survey.device->info;
	char name[NAME_SIZE], match[LINE_SIZE];
	const char *names[] = { name, "new_device" };

	make_name(name, info->driver);
	if (info->driver[0] && is_quotable(info->driver))
		snprintf(match, sizeof(match), "driver == \"%s\"", info->driver);
	else
		snprintf(match, sizeof(match), "pci == \"%04x:%04x\"", info->pci_vendor,
			 info->pci_device);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (try_line(
			    draft,
			    "# A draft. Delete what you do not need, check each unit, and use the\n"
			    "# standard names (device_utilization, memory_used...) where they fit.\n"
			    "\n"
			    "device %s:\n"
			    "    match %s\n"
			    "    asleep when text(\"power/runtime_status\") == \"suspended\"\n\n",
			    names[i], match))
			return true;
	}
	complain("cannot write a match for %s", info->id);
	return false;
}

static bool write_draft(const char *sysroot, const struct asimov_device *device)
{
	static struct draft draft;
	bool started;

	draft.survey = (struct survey){ .sysroot = sysroot, .device = device, .visit = add_file };
	draft.errors = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	if (!draft.errors)
		return false;
	started = start(&draft);
	if (started) {
		survey_device(&draft.survey);
		if (*draft.test)
			try_line(&draft, "\n    test \"a reading\":\n%s", draft.test);
		fwrite(draft.text, 1, draft.length, stdout);
	}
	if (draft.left_out)
		complain("left out %u files that the draft has no room or name for",
			 draft.left_out);
	fclose(draft.errors);
	return started;
}

int command_new(int argc, char **argv)
{
	static const struct option options[] = {
		{ "sysroot", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const struct asimov_device *device = NULL;
	struct device_set set = { 0 };
	const char *sysroot = "";
	bool written;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option != 'r')
			return usage(option);
		sysroot = optarg;
	}
	if (optind != argc - 1)
		return usage(0);
	if (survey_discover(sysroot, &set))
		device = survey_choose(&set, argv[optind]);
	written = device && write_draft(sysroot, device);
	device_set_free(&set);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
