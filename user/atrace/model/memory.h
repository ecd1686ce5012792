/* SPDX-License-Identifier: MIT */
/* Allocation for a program that runs once: without memory it says so and exits. */
#ifndef ATRACE_MODEL_MEMORY_H
#define ATRACE_MODEL_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "common/text.h"

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void out_of_memory(void) __attribute__((noreturn));

/* A growable array; one filled with zeros is empty. Release it with free(vector.at). */
#define VECTOR(type) \
	struct { \
		type *at; \
		size_t count; \
		size_t capacity; \
	}

void *vector_grow(void *items, size_t *capacity, size_t size) __attribute__((returns_nonnull));

/* Appends an item and yields a pointer to it, for the caller to fill. */
#define vector_add(vector) \
	({ \
		typeof(vector) v_ = (vector); \
		if (v_->count == v_->capacity) \
			v_->at = vector_grow(v_->at, &v_->capacity, sizeof(*v_->at)); \
		&v_->at[v_->count++]; \
	})

#define vector_for_each(item, vector) \
	for (typeof(*(vector)->at) *item = (vector)->at; \
	     item && item < (vector)->at + (vector)->count; item++)

/* text_string() of a text that must be whole. */
static inline const char *whole_text(struct text *text)
{
	if (text->failed)
		out_of_memory();
	return text_string(text);
}

#endif
