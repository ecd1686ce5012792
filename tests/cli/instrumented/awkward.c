// SPDX-License-Identifier: MIT
/* Calls the functions of awkward.S, ten times each. */
#include <stdio.h>

extern long (*awkward_functions[])(long);

int main(void)
{
	for (int i = 0; awkward_functions[i]; i++) {
		for (long n = 1; n <= 10; n++)
			printf("%d: %ld\n", i, awkward_functions[i](n));
	}
	return 0;
}
