"""Random nodes and jobs, for which the number that fit does not depend on any choice of node."""

import random
from dataclasses import dataclass

from conformance.hcl_text import block
from conformance.machines import Json

META = {
    "rack": ["r1", "r2", "r3", "r10", "R1", ""],
    "size": ["2", "9", "10", "10.0", "-3", "0.5", "1e1", "large"],
    "lib": ["1.2.3", "1.10.0", "1.2", "v2.0.0", "2.0.0-rc1", "1.3.0-beta.2", "2.1.0+x", "new"],
    "tags": ["a", "a,b", "b, c", "c,a,b", "ab"],
}
RANGES = [">= 1.2.3", "< 2.0.0", "> 1.2.0, <= 2.0.0", "!= 1.10.0", ">= 1.3.0-beta.1", "= 2.1.0"]
PATTERNS = ["^r[12]$", "1", "(?i)^r1", "^$", "[0-9]{2}", "a|c"]
ORDERINGS = ["=", "!=", "<", "<=", ">", ">="]


@dataclass
class Case:
    nodes: list[Json]
    system: str
    service: str


class CaseGenerator(random.Random):
    """Draws a case and its parts from one seed."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def node(self, name: str, datacenter: str) -> Json:
        node: Json = {
            "name": name,
            "datacenter": datacenter,
            "class": self.choice(["small", "large"]),
            "attributes": {"serial": name},  # Nomad judges alike nodes by whichever it sees first
            "cpu": self.choice([1000, 2000, 4000, 8000]),
            "memory": self.choice([1024, 2048, 4096, 8192]),
            "disk": self.choice([2000, 10_000, 100_000]),
            "meta": {key: self.choice(values) for key, values in META.items() if self.chance(0.85)},
        }
        if self.chance(0.3):
            node["reserved"] = {"cpu": 200, "memory": 256, "ports": self.choice(["22", "80-90"])}
        if self.chance(0.1):
            node["drivers"] = self.choice([{}, {}, {"docker": False}])
            node["attributes"]["driver.docker"] = self.choice(["1", "0", "true", "2"])
        if self.chance(0.1):
            node["max_allocs"] = self.randint(1, 4)
        if self.chance(0.7):
            node["volumes"] = {"data": self.choice(["rw", "ro"])}
        if self.chance(0.7):
            model = self.choice(["nvidia/gpu/T4", "amd/gpu/MI300"])
            node["devices"] = [{"id": model, "count": self.randint(1, 5)}]
        return node

    def constraint(self) -> str:
        key = self.choice(list(META))
        target, operator, value = self.choice(
            [
                (f"meta.{key}", self.choice(ORDERINGS), self.choice(META[key]) or "r2"),
                ("meta.size", self.choice(ORDERINGS), self.choice(META["size"])),
                ("meta.size", self.choice(ORDERINGS), f"${{meta.{key}}}"),
                (f"meta.{key}", self.choice(["is_set", "is_set", "is_not_set"]), ""),
                (f"meta.{key}", "regexp", self.choice(PATTERNS)),
                ("meta.lib", "version", self.choice([*RANGES, "~> 1.2", "~> 1.2.0"])),
                ("meta.lib", "semver", self.choice(RANGES)),
                ("meta.tags", self.choice(["set_contains", "set_contains_any"]), "a, c"),
                ("node.class", self.choice(["=", "!="]), "small"),
            ]
        )
        return block("constraint", attribute=f"${{{target}}}", operator=operator, value=value)

    def constraints(self, probability: float) -> list[str]:
        return [self.constraint()] if self.chance(probability) else []

    def task(self, name: str, *extra: str) -> str:
        cpu: Json = {"cores": 1} if self.chance(0.1) else {"cpu": self.choice([100, 250, 500, 900])}
        kind = self.choice(["gpu", "nvidia/gpu"])
        wants_device = name == "main" and self.chance(0.15)
        devices = [block(f'device "{kind}"', count=self.randint(1, 2))] if wants_device else []
        resources = block("resources", *devices, **cpu, memory=self.choice([128, 256, 512, 900]))
        parts = [block("config", image="app:1"), resources, *self.constraints(0.15), *extra]
        return block(f'task "{name}"', *parts, driver="docker")

    def job(self, kind: str, datacenter: str) -> str:
        job, group = self.constraints(0.3), self.constraints(0.5)
        if kind == "service":
            # With two distinct properties the number placed would depend on the order.
            if self.chance(0.3):
                switch = block("constraint", distinct_hosts=self.chance(0.6))
                self.choice([job, group]).append(switch)
            if self.chance(0.25):
                target, limit = f"${{meta.{self.choice(list(META))}}}", str(self.randint(1, 3))
                rule = block("constraint", distinct_property=target, value=limit)
                self.choice([job, group]).append(rule)
        if self.chance(0.25):
            port: Json = self.choice([{}, {"static": 80}, {"static": 443}])
            group.append(block("network", block('port "http"', **port)))
        if self.chance(0.15):
            mode = self.chance(0.5)
            group.append(block('volume "data"', type="host", source="data", read_only=mode))
        group += [block("ephemeral_disk", size=self.choice([300, 300, 1500])), self.task("main")]
        if self.chance(0.3):
            hook = self.choice(["prestart", "poststart", "poststop"])
            sidecar = hook != "poststop" and self.chance(0.5)
            group.append(self.task("extra", block("lifecycle", hook=hook, sidecar=sidecar)))
        count = self.randint(1, 25) if kind == "service" else 1
        job.append(block('group "app"', *group, count=count))
        return block(f'job "{datacenter}-{kind}"', *job, type=kind, datacenters=[datacenter])

    def case(self, datacenter: str) -> Case:
        nodes = [self.node(f"{datacenter}-{i}", datacenter) for i in range(self.randint(2, 8))]
        return Case(nodes, self.job("system", datacenter), self.job("service", datacenter))
