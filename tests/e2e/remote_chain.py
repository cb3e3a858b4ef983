"""A Chain whose subscribers are sites, behind HTTPS links that break at random."""

import json
import os
import random

from chain import Chain
from program import Result

from harness.relay import Relay
from harness.service import make_certificate


class RemoteChain(Chain):
    """Either the sites dial the publisher's server, or the publisher's commands dial theirs."""

    def __init__(self, route, serve, folder, sites_dial):
        super().__init__(route)
        self.serve, self.sites_dial = serve, sites_dial
        self.tls = make_certificate(folder)
        self.chance = random.Random(os.environ.get("PYTEST_CURRENT_TEST"))
        self.relays, self.ends = {}, {}
        self.hub = serve(server=self.tls, publishers={"all": {"database": self.head.address}}, sites={})

    def dialling(self, name, server):
        relay = self.relays[name] = Relay(server.port, self.chance)
        return {
            "url": f"https://127.0.0.1:{relay.port}",
            "token": server.add_token(f"site:{name}"),
            "certificate-authority": self.tls["certificate"],
        }

    def add(self, *options, name="b", db=None, status=0):
        self.sites[name] = db or self.b
        if name not in self.ends:
            own = {"database": self.sites[name].address, **(self.dialling(name, self.hub) if self.sites_dial else {})}
            self.ends[name] = self.serve(server=self.tls, sites={name: own})
            if not self.sites_dial:
                self.hub.config["sites"][name] = self.dialling(name, self.ends[name])
            self.hub.config["publishers"][name] = {"database": self.head.address, "subscribers": name}
            self.hub.reload(**self.hub.config)
        return self.run("subscriber add", name, f"site:{name}", *options, status=status)

    def start(self, command, *arguments, env=None):
        return super().start(command, *arguments, "-c", self.hub.folder / "syncline.yaml", env=env)

    def run(self, command, *arguments, status=0, env=None):
        if not self.sites_dial or command not in ("publish", "subscriber recover"):
            return super().run(command, *arguments, status=status, env=env)
        if "--on-conflict" in arguments:
            super().run(command, *arguments, status=None)  # it sets the policies, and cannot reach the sites
            arguments = ()
        if command == "publish":
            report = self.hub.run(arguments[0] if arguments else "all")["report"]
        else:
            body = {"dry_run": "--dry-run" in arguments, "rebuild": "--rebuild" in arguments}
            outcome = self.hub.call(f"POST publishers/all/subscribers/{arguments[0]}/recover", body)
            report = {"exit_status": 3 if outcome["waiting"] else 0, "subscribers": [outcome]}
        assert status in (None, report["exit_status"]), report
        return Result(report["exit_status"], json.dumps(report), json.dumps(report))

    def close(self):
        for relay in self.relays.values():
            relay.close()
