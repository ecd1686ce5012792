// SPDX-License-Identifier: MIT
/* Stands in for libroctx64, printing each call. With -DPROGRAM, it is a program that uses it. */
#include <stdint.h>
#include <stdio.h>

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);

#ifdef PROGRAM
int main(void)
{
	uint64_t id = roctxRangeStartA("request");

	for (int i = 0; i < 3; i++) {
		printf("level %d\n", roctxRangePushA("outer"));
		printf("level %d\n", roctxRangePushA("inner"));
		printf("level %d\n", roctxRangePop());
		printf("level %d\n", roctxRangePop());
	}
	roctxMarkA("done");
	roctxRangeStop(id);
	printf("level %d\n", roctxRangePop());
	return 0;
}
#else
static int depth;

void roctxMarkA(const char *message)
{
	printf("mark %s\n", message);
}

int roctxRangePushA(const char *message)
{
	printf("push %s\n", message);
	return depth++;
}

int roctxRangePop(void)
{
	puts("pop");
	return depth ? --depth : -1;
}

uint64_t roctxRangeStartA(const char *message)
{
	printf("start %s\n", message);
	return 77;
}

void roctxRangeStop(uint64_t id)
{
	printf("stop %d\n", (int)id);
}
#endif
