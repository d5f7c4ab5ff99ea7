// `make eslint` runs this from the project's root. Add each new script to LINTED.

import { readFileSync, readdirSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

const FOLDER = "templates/html/scripts";
const LINTED = [
  "shared/bookmarks.js",
  "shared/heat.js",
  "shared/memory.js",
  "shared/router.js",
  "views/drift.js",
  "views/outlook.js",
];
const DECLARATION = /^(?:async function|function|class|const|let) (\w+)/gm;

// The scripts become one module, so each sees what the others declare.
function declaredBesides(script) {
  const others = readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith(".js") && name !== script);
  const found = others.flatMap((name) => [...readFileSync(`${FOLDER}/${name}`, "utf8").matchAll(DECLARATION)]);
  return Object.fromEntries(found.map(([, name]) => [name, "readonly"]));
}

export default [
  { ignores: [`${FOLDER}/**/*.js`, ...LINTED.map((script) => `!${FOLDER}/${script}`)] },
  ...LINTED.map((script) => ({
    files: [`${FOLDER}/${script}`],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, ...declaredBesides(script) } },
    rules: { ...js.configs.recommended.rules, "no-unused-vars": ["error", { vars: "local" }] },
  })),
];
