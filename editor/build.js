// Writes the bundles and NOTICES.txt to static/editor/, or to the folder that is given.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { build } from "esbuild";

import { notices } from "./notices.js";

const folder = process.argv[2] ?? "../static/editor";

const common = {
  bundle: true,
  minify: true,
  target: "es2022",
  legalComments: "none",
  banner: { js: "// Built from editor/src by editor/build.js. Licences: NOTICES.txt" },
};
const { metafile } = await build({
  ...common,
  entryPoints: ["src/main.js"],
  outfile: join(folder, "editor.js"),
  format: "esm",
  metafile: true,
});
await build({ ...common, entryPoints: ["src/sign-out.js"], outfile: join(folder, "sign-out.js") });
const charts = await build({
  ...common,
  entryPoints: ["src/charts.js", "src/charts.css"],
  outdir: folder,
  metafile: true,
});
const inputs = Object.keys({ ...metafile.inputs, ...charts.metafile.inputs });
writeFileSync(join(folder, "NOTICES.txt"), notices(inputs));
