// SPDX-License-Identifier: MIT
#include "scenes.h"

long plugin_work(long n);

static long base;

APART long plugin_work(long n)
{
	return base + n;
}

__attribute__((constructor)) static void plugin_start(void)
{
	base = plugin_work(40);
}
