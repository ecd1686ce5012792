// SPDX-License-Identifier: GPL-2.0-only
/* A simulated device's own clock, which follows the host's unless it is made to step or drift. */
#include <linux/ktime.h>
#include <linux/math64.h>

#include "sim.h"

#define MILLION		1000000
#define NS_PER_TICK	((s32)(NSEC_PER_SEC / SIM_CLOCK_HZ))

static s64 device_ns(struct sim_device *sim, u64 host_ns)
{
	s64 elapsed_ns = host_ns - sim->clock.since_ns;
	s32 rest;
	s64 millions = div_s64_rem(elapsed_ns, MILLION, &rest);

	lockdep_assert_held(&sim->inject_lock);
	return host_ns + sim->clock.ahead_ns + millions * sim->clock.drift_ppm +
	       div_s64((s64)rest * sim->clock.drift_ppm, MILLION);
}

u64 asicmon_sim_ticks_at(struct sim_device *sim, u64 host_ns)
{
	s64 ns;

	spin_lock(&sim->inject_lock);
	ns = device_ns(sim, host_ns);
	spin_unlock(&sim->inject_lock);
	return div_s64(ns, NS_PER_TICK) & GENMASK_ULL(SIM_CLOCK_BITS - 1, 0);
}

int asicmon_sim_read_clock(void *priv, u64 *ticks)
{
	*ticks = asicmon_sim_ticks_at(priv, ktime_get_ns());
	return 0;
}

/* Changes the rate from now on, without a step. Needs the inject lock. */
void asicmon_sim_set_drift(struct sim_device *sim, int ppm)
{
	u64 now = ktime_get_ns();

	sim->clock.ahead_ns = device_ns(sim, now) - now;
	sim->clock.since_ns = now;
	sim->clock.drift_ppm = ppm;
}

/* Steps the clock to @ms ahead of the host's. Needs the inject lock. */
void asicmon_sim_set_offset(struct sim_device *sim, int ms)
{
	lockdep_assert_held(&sim->inject_lock);
	sim->clock.ahead_ns = (s64)ms * NSEC_PER_MSEC;
	sim->clock.since_ns = ktime_get_ns();
}
