// Bundles src/ into the folder that the argument names. cmake/page.cmake embeds what is written there.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

function notice(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

const outdir = process.argv[2];
if (!outdir) throw new Error("Usage: node build.ts FOLDER");

const { metafile } = await build({
  entryPoints: ["src/index.html", "src/icon.svg", "src/app.tsx", "src/app.css"],
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: "/*! The libraries in this file keep their own licences: see licences.txt beside it. */" },
  outdir,
  bundle: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: "es2023",
  logLevel: "warning",
});

const bundled = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const libraries = new Set(bundled.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
writeFileSync(
  join(outdir, "licences.txt"),
  [...libraries]
    .sort()
    .map(notice)
    .join(`\n\n${"-".repeat(80)}\n\n`),
);
