// SPDX-License-Identifier: MIT
#include <stdio.h>

#define THREADS 3

int main(void)
{
	long sum = 0, tasks = 0, entered = 0;

	for (int round = 0; round < 5; round++) {
#pragma omp parallel num_threads(THREADS)
		{
#pragma omp for schedule(dynamic, 10)
			for (int i = 0; i < 100; i++)
				__atomic_add_fetch(&sum, i, __ATOMIC_RELAXED);
#pragma omp barrier
#pragma omp critical
			entered++;
		}
	}
#pragma omp parallel num_threads(THREADS)
#pragma omp single nowait
	for (int i = 0; i < 7; i++) {
#pragma omp task
		{
#pragma omp task
			__atomic_add_fetch(&tasks, 1, __ATOMIC_RELAXED);
#pragma omp taskwait
		}
	}
	printf("%ld %ld %ld\n", sum, tasks, entered);
	return 0;
}
