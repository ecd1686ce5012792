// SPDX-License-Identifier: MIT
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

static void work()
{
	const int count = 1000;
	Kokkos::View<long *> values("values", count), copy("copy", count);
	Kokkos::Profiling::ProfilingSection section("section");
	long sum = 0;

	for (int round = 0; round < 4; round++) {
		Kokkos::Profiling::pushRegion("round");
		Kokkos::parallel_for("fill", count, [=](int i) { values(i) += i; });
		Kokkos::parallel_for("fill", count, [=](int i) { values(i) += 1; });
		section.start();
		Kokkos::parallel_reduce("sum", count, [=](int i, long &part) { part += values(i); }, sum);
		Kokkos::Profiling::popRegion();
		section.stop();
	}
	Kokkos::parallel_scan("prefix", count, [=](int i, long &part, bool) { part += values(i); });
	Kokkos::deep_copy(copy, values);
	Kokkos::Profiling::markEvent("done");
	std::printf("%ld\n", sum);
}

int main(int argc, char **argv)
{
	Kokkos::initialize(argc, argv);
	work();
	Kokkos::finalize();
}
