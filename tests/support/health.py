# SPDX-License-Identifier: MIT
"""Asks an agent about health, as an operator would."""

import json

from .programs import Agent, asicmon, wait_for

OK, DEGRADED, FAILED, UNKNOWN = range(4)


class HealthAgent(Agent):
    def cli(self, *arguments, status=0):
        return asicmon(*arguments, run_dir=self.run_dir, status=status)

    def ask(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def faults(self, *arguments):
        return self.ask("fault", "list", *arguments)["faults"]

    def fault(self, kind):
        """Waits for a fault of that type."""
        return wait_for(lambda: [fault for fault in self.faults() if fault["type"] == kind])[0]

    def wait_until_faultless(self):
        wait_for(lambda: not self.faults())

    def errors(self, kind):
        return [error for error in self.ask("error", "list")["errors"] if error["type"] == kind]

    def devices(self, status):
        """By id, from `asicmon health`, which must exit with that status."""
        return {device["id"]: device for device in self.ask("health", status=status)["devices"]}
