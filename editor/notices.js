// The licences of all the JavaScript that schedweb serves and did not write.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

// django-htmx serves htmx without its licence, so the same version is installed here for that.
const HTMX = "node_modules/htmx.org";
const RULE = "=".repeat(80);

/** `inputs` are the paths of the files that went into the bundle. */
export function notices(inputs) {
  const folders = inputs.flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const packages = [HTMX, ...new Set(folders.sort())].map(read);
  const sections = [...grouped(packages)].map(
    ([text, titles]) => `${titles.join("\n")}\n\n${text}`,
  );
  const preamble = readFileSync("notices-preamble.txt", "utf8").trim();
  return [preamble, ...sections].join(`\n\n${RULE}\n`) + "\n";
}

function read(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} has no licence file.`);
  const text = readFileSync(join(folder, file), "utf8").replaceAll("\r\n", "\n").trim();
  return { title: `${name} ${version} (${license})`, text };
}

function grouped(packages) {
  const titles = new Map();
  for (const { title, text } of packages) titles.set(text, [...(titles.get(text) ?? []), title]);
  return titles;
}
