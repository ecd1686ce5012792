/* SPDX-License-Identifier: MIT */
/* What the commands that ask the agent about health share. */
#ifndef CLI_MANAGE_H
#define CLI_MANAGE_H

#include "cli/command.h"
#include "client/client.h"
#include "common/json_value.h"
#include "common/table.h"

#define MANAGE_GO_ON (-1)

/* A long option, which sets one of the two. A list ends with an empty one. */
struct manage_option {
	const char *name;
	bool *flag;
	const char **value;
};

struct manage_call {
	const char *command;
	bool json, csv;
	char **operands;
	int operand_count;
};

struct manage_syntax {
	const char *help;
	const struct manage_option *options; /* beside --help and --json; may be NULL */
	bool has_csv;
	int least, most; /* operands */
	const char *needs; /* what the first operand is */
};

/* Returns MANAGE_GO_ON, or an exit status after help or a mistake. */
int manage_parse(int argc, char **argv, const struct manage_syntax *syntax,
		 struct manage_call *call);

/* client_call() for the path @prefix + @word + @suffix. It takes over @body. */
json_t *manage_request(const char *method, const char *prefix, const char *word, const char *suffix,
		       json_t *body, int timeout_ms);

typedef void manage_writer(const struct manage_call *call, const json_t *reply, struct text *out);

/* Prints @reply, as JSON if asked, and its warnings; releases it. Fails if it is NULL. */
int manage_print(const struct manage_call *call, json_t *reply, manage_writer *write);
/* Also frees the table. */
void manage_write_table(const struct manage_call *call, struct table *table, struct text *out);
void manage_add_columns(struct table *table, const char *const *titles);
/* An RFC 3339 time: whole in CSV, and local and to the second for people. */
void manage_add_time(const struct manage_call *call, struct table *table, const char *time);

/* device_has_name() for a device in a reply. */
bool manage_device_has_name(const json_t *device, const char *name);
/* Such as "sim0" or "sim0/2", from a record's device and tile; not escaped. */
const char *manage_part_name(const json_t *record, char name[96]);
/* Like text_printf(), for a line that holds other people's text. Adds the newline. */
void manage_line(struct text *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
