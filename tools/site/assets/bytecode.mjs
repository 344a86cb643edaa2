// Starts Python under Node.js as the site will start it, and runs a script there.
// Usage: node bytecode.mjs FOLDER, where FOLDER holds pyodide, site-packages and script.py.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { loadPyodide } = await import(pathToFileURL(join(folder, "pyodide", "pyodide.mjs")));
const python = await loadPyodide();
python.mountNodeFS("/build", folder);
try {
  python.runPython(readFileSync(join(folder, "script.py"), "utf8"));
} catch (error) {
  console.error(error.message); // Node's own report would quote a line of 1 MB.
  process.exit(1);
}
