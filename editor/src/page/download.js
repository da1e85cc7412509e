import { isJson } from "../text/language.js";

export function download(text, jobId) {
  const name = (jobId ?? "job").replace(/[^\p{L}\p{N}_.-]+/gu, "-");
  const link = document.createElement("a");
  link.download = `${name}.nomad.${isJson(text) ? "json" : "hcl"}`;
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.click();
  URL.revokeObjectURL(link.href);
}
