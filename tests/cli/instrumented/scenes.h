/* SPDX-License-Identifier: MIT */
/* A program of scenes, of which its argument names one to play. */
#ifndef TESTS_SCENES_H
#define TESTS_SCENES_H

#include <stdio.h>
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif

/* After a call, keeps it from being a tail call; in a loop, keeps the loop as it is written. */
#define HOLD(value) __asm__ volatile("" : "+r"(value))

struct scene {
	const char *name;
	long (*play)(void);
};

static inline int play(const struct scene *scene, const char *name)
{
	while (scene->name && strcmp(scene->name, name) != 0)
		scene++;
	if (scene->name)
		printf("%ld\n", scene->play());
	return !scene->name;
}

#endif
