// Writes editor.js and NOTICES.txt to static/editor/, or to the folder that is given.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { build } from "esbuild";

import { notices } from "./notices.js";

const folder = process.argv[2] ?? "../static/editor";

const { metafile } = await build({
  entryPoints: ["src/main.js"],
  outfile: join(folder, "editor.js"),
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  banner: { js: "// Built from editor/src by editor/build.js. Licences: NOTICES.txt" },
  metafile: true,
});
writeFileSync(join(folder, "NOTICES.txt"), notices(Object.keys(metafile.inputs)));
