// JupyterLite starts Python through this file, in place of pyodide.mjs.
import { loadPyodide as load } from "./pyodide.mjs";

// If Pyodide cannot fetch or compile its WebAssembly, it only logs that, and then waits for ever.
const failure = new Promise((_, reject) => {
  const instantiate = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = (...parts) => {
    const instance = instantiate(...parts);
    instance.catch(reject);
    return instance;
  };
});

export async function loadPyodide(options) {
  const python = await Promise.race([load(options), failure]);
  // Pyodide only logs a package that it could not fetch. A lesson would then fail half way.
  const missing = options.packages.filter((name) => !(name in python.loadedPackages));
  if (missing.length) throw new Error(`Could not fetch ${missing.join(", ")}`);
  python.runPython("import course_start; del course_start");
  return python;
}
