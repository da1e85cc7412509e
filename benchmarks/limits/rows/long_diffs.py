"""Two versions of a 20,000-line template are compared within a second, whatever their shape."""

import random
from collections.abc import Iterator

from benchmarks.limits.trial import Trial
from benchmarks.served import API, PAGES

JOB = """\
job "{name}" {{
  group "app" {{
    count = 0
    task "main" {{
      driver = "docker"
      template {{
        destination = "local/app.conf"
        data        = <<TEXT
{text}
TEXT
      }}
    }}
  }}
}}
"""


def shapes(size: int) -> Iterator[tuple[str, list[str], list[str]]]:
    chance, lines = random.Random(size), [f"key{number} = {number}" for number in range(size)]
    yield "one line changed", lines, [*lines[: size // 2], "new", *lines[size // 2 + 1 :]]
    yield "every other line", lines, [line + "0" * (at % 2) for at, line in enumerate(lines)]
    yield "nothing in common", lines, [line.upper() for line in lines]
    yield "reversed", lines, lines[::-1]
    yield "shuffled", lines, chance.sample(lines, size)
    yield "two kinds of line", chance.choices("ab", k=size), chance.choices("ab", k=size)
    yield "all on one line", [" ".join(lines)], [" ".join(lines[::-1])]


def run(trial: Trial) -> None:
    served = trial.serve()
    browser = served.browser()
    served.api.post(f"{API}plan/", json={"hcl": JOB.format(name="first", text="a")})  # a process
    for number, (shape, *versions) in enumerate(shapes(trial.size(20_000))):
        name, taken = f"job{number}", []
        for lines in versions:
            text = JOB.format(name=name, text="\n".join(lines))
            served.api.post(f"{API}jobs/", json={"hcl": text})
        for client, route, sign_of_a_diff in (
            (served.api, f"{API}jobs/{name}/diff/", "@@ -"),
            (served.api, f"/v1/job/{name}/versions?diffs=true", '"Edited"'),
            (browser, f"{PAGES}jobs/default/{name}/versions/", "@@ -"),
        ):
            before = trial.cpu_seconds()
            assert sign_of_a_diff in client.get(route).text, route
            taken.append(trial.cpu_seconds() - before)
        trial.at_most(f"{shape}: the most cpu of either API and the page", max(taken), 1, "s")
