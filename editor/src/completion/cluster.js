// This cluster's own names and values, each with how many nodes have it.

// Which of the server's lists fills a string, by "block.attribute"; a block's label has no name.
const LISTS = {
  "job.datacenters": "datacenters",
  "job.node_pool": "pools",
  "task.driver": "drivers",
  "network.mode": "network_modes",
  "port.host_network": "host_networks",
  "resources.device": "devices",
};
const PLACEMENT_BLOCKS = ["constraint", "affinity", "spread"];
const NAMING_A_TARGET = ["attribute", "distinct_property"];
const NAMING_A_VALUE = /^(value|target|regexp|version|semver|set_contains\w*)$/;
const FRESH_MS = 60_000;

const getJson = (url) =>
  fetch(url, { redirect: "manual" })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);

/** The URL has a query already if the page shows a past moment. */
const withQuery = (url, query) => `${url}${url.includes("?") ? "&" : "?"}${query}`;

const escaped = (text) =>
  JSON.stringify(text)
    .slice(1, -1)
    .replace(/([$%])\{/g, "$1$1{");

/** The commonest come first among equally good matches. */
export const counted = (pairs) =>
  pairs.map(([label, nodes], rank) => ({
    label,
    apply: escaped(label),
    detail: nodes === 1 ? "1 node" : `${nodes.toLocaleString("en")} nodes`,
    boost: Math.max(50 - rank, 0),
  }));

export class Vocabulary {
  #names = null;
  #readAt = -Infinity;

  constructor(urls) {
    this.urls = urls;
  }

  /** `{ schema, functions, cluster }`, or null if the server has never answered. */
  async names() {
    if (!this.#names || performance.now() - this.#readAt > FRESH_MS) {
      this.#names = (await getJson(this.urls.names)) ?? this.#names;
      this.#readAt = performance.now();
    }
    return this.#names;
  }

  /** `{ options, complete }` for the string that the cursor is in, or null if it is not ours. */
  async forString({ block, attribute, head, typed }) {
    const { cluster } = await this.names();
    const [type, name] = [block.path.at(-1), attribute ?? head[0]];
    const list = LISTS[`${type}.${name}`];
    if (list) return { options: counted(cluster[list]), complete: true };
    if (type === "volume" && name === "source") return this.#volumeSources(block, typed);
    if (!PLACEMENT_BLOCKS.includes(type) || block.path.includes("device")) return null;
    if (NAMING_A_TARGET.includes(name)) {
      const wrap = (option) => ({ ...option, apply: `\${${option.apply}}` });
      return { options: counted(cluster.targets).map(wrap), complete: true };
    }
    const target = block.attributes.get("attribute")?.match(/^\$\{(.*)\}$/)?.[1];
    if (!target || !NAMING_A_VALUE.test(name)) return null;
    const found = await getJson(
      withQuery(this.urls.values, new URLSearchParams({ target, typed })),
    );
    return found && { options: counted(found.values), complete: found.complete && !typed };
  }

  /** Those of the block's type, in the job's namespace. */
  async #volumeSources(block, typed) {
    let job = block;
    while (job.parent?.parent) job = job.parent;
    const type = block.attributes.get("type") ?? "host";
    const query = new URLSearchParams({ volume: type, typed });
    if (job.attributes.get("namespace")) query.set("namespace", job.attributes.get("namespace"));
    const found = await getJson(withQuery(this.urls.values, query));
    if (!found) return null;
    const options = counted(found.values);
    if (type === "csi") for (const option of options) option.detail = "CSI volume";
    return { options, complete: found.complete && !typed };
  }
}
