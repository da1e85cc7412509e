"""A client that holds every answer to the OpenAPI document, and small things to send with it."""

import json
from functools import cache

from django.urls import resolve
from jsonschema import Draft202012Validator

from schedweb.api.reference import openapi_document


class Api:
    """Paths without a leading slash are below one cluster."""

    def __init__(self, client, cluster="main"):
        self.client, self.root = client, f"/api/v1/clusters/{cluster}/"

    def call(self, method, path, body=None, status=200, **options):
        url = path if path.startswith("/") else self.root + path
        response = getattr(self.client, method)(url, body, **options)
        assert response.status_code == status, response.content
        answer = json.loads(response.content or "null")
        if validator := _validator(resolve(response.request["PATH_INFO"]).route, method, status):
            validator.validate(answer)
        return answer

    def get(self, path, status=200, /, **query):
        return self.call("get", path, query or None, status)

    def results(self, path, **query):
        return self.get(path, **query)["results"]

    def post(self, path, body=None, status=200, **options):
        return self.call("post", path, body, status, **options)

    def delete(self, path, status=200):
        return self.call("delete", path, None, status)

    def refusal(self, path, body=None, status=400, **options):
        return self.post(path, body, status, **options)["errors"][0]

    def add_nodes(self, count=3, more=""):
        """Nodes n0 and up, of 4,000 MHz and 4,096 MB. Returns their ids."""
        shapes = f'node "n" {{\ncount = {count}\nname = "n${{count.index}}"\n'
        shapes += f"cpu = 4000\nmemory = 4096\n{more}\n}}"
        done = self.post("nodes/import/", shapes, content_type="text/plain")
        return [node["id"] for node in done["added"]]

    def submit(self, *arguments, **parts):
        return self.post("jobs/", {"hcl": job_file(*arguments, **parts)}, 202)


def job_file(id="web", count=1, memory=256, job="", group="", task="", image="app:1"):
    return f"""job {json.dumps(id)} {{
  {job}
  group "app" {{
    count = {count}
    {group}
    task "main" {{
      driver = "docker"
      config {{ image = "{image}" }}
      resources {{ memory = {memory} }}
      {task}
    }}
  }}
}}
"""


@cache
def _validator(route, method, status):
    document, path = openapi_document(), "/" + route
    for kind in ("str", "path", "int"):
        path = path.replace(f"<{kind}:", "{")
    operation = document["paths"].get(path.replace(">", "}"), {}).get(method)
    if operation is None:
        assert status in (404, 405), f"{method} {route} is not in the document"
        return None
    content = operation["responses"][str(status)].get("content")
    schema = content["application/json"]["schema"] if content else {"type": "null"}
    components = {
        name: {"additionalProperties": False} | part
        for name, part in document["components"]["schemas"].items()
    }
    return Draft202012Validator(schema | {"components": {"schemas": components}})
