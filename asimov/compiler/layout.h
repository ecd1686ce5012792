/* SPDX-License-Identifier: MIT */
/*
 * Binary structs. A library function's arguments are one too, with a field for
 * each parameter. Fields become definitions in a scope of their own.
 */
#ifndef ASIMOV_COMPILER_LAYOUT_H
#define ASIMOV_COMPILER_LAYOUT_H

#include "program.h"

#define MAX_STRUCT_SIZE ((1 << 20) - 64)

struct field {
	struct field *next;
	const struct node *node;
	const char *name;
	const struct node *at, *unit, *unless, *initial;
	const struct node *length; /* if it depends on other fields */
	const struct type *item;
	struct layout *nested;
	unsigned int format; /* ASIMOV_SIGNED and so on, with the size */
	uint32_t offset; /* of the data, which for a pointer is after the struct */
	uint32_t pointer_offset;
	uint32_t stride, alignment;
	int32_t count; /* the room in an array; -1 if it is none, 0 if that is unknown */
	bool pointer, out;
};

struct layout {
	struct layout *next;
	const struct node *node;
	struct library *library; /* if it is a function's */
	struct scope scope;
	struct type type;
	enum check_state state;
	struct field *fields; /* those outside "when" */
	struct definition *self; /* of a function: what a call yields */
	struct definition *variable_size;
	bool fixed; /* every field has one place, so it can be built */
	bool has_defaults;
	uint32_t size, alignment;
	uint32_t extent; /* with what its pointers point to */
	struct asimov_pointer *pointers;
	uint32_t pointer_count;
	unsigned int argument_count, result_format;
};

/* layout.c */
void collect_layout(const struct node *node, struct library *library);
struct layout *find_layout(const char *name);
/* These two report what is wrong and return NULL. */
struct layout *layout_named(const struct node *name);
struct layout *fixed_layout_named(const struct node *name);
void lay_out(struct layout *layout);

/* field.c */
struct field *describe_field(const struct node *node, const struct layout *layout);
bool mentions_field(const struct node *expression, const struct layout *layout);
struct code *check_load(const struct field *field, const struct environment *env);
struct code *check_member(const struct node *node, const struct environment *env);
struct code *member_code(struct code *whole, struct definition *member,
			 const struct environment *env, struct span at);

/* construct.c */
struct code *construct(struct layout *layout, const struct node *call,
		       const struct environment *env);

/* foreign.c */
void collect_library(const struct node *node);
void check_libraries(void);
struct code *call_foreign(struct layout *function, const struct node *call,
			  const struct environment *env);
struct code *call_ioctl(struct code *path, struct code *request, struct code *data, struct span at);

#endif
