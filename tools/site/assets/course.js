// What the course adds to JupyterLite: the interface's language, a bar above each lesson, and
// the rule for what the browser stores. course-data.js has defined COURSE.
"use strict";

const ROOT = new URL("..", location.href);
const FILES = new URL("files/", ROOT).href;
const LANGUAGE_KEY = `course language ${ROOT.pathname}`;
const WIDGET = "application/vnd.jupyter.widget-view+json";
const BAR_STYLE = `display: flex; flex-wrap: wrap; gap: 4px 8px; align-items: center; padding: 6px 12px;
  font-size: var(--jp-ui-font-size1); background: var(--jp-layout-color2)`;
const FAILURE_STYLE = `position: fixed; inset: auto 0 0; z-index: 10000; padding: 16px;
  font: 15px sans-serif; color: white; background: #b3261e`;

// Ask the browser not to delete the edits by itself. Over plain HTTP there is no way to ask.
const isPersistent = navigator.storage?.persist?.();

// The site's version of each file that has been opened, by its path. JupyterLite fetches that
// version again whenever it reads the learner's, and saving must not wait for the network.
const opened = new Map();
const plainFetch = window.fetch;
window.fetch = async (resource, options) => {
  // A site may have been rebuilt since the last visit, so ask the server before using a cached file.
  const fromServer = () => plainFetch(resource, { cache: "no-cache", ...options });
  const address = new Request(resource.url ?? resource).url;
  if (!address.startsWith(FILES)) return fromServer();
  const path = decodeURIComponent(address.slice(FILES.length));
  if (!opened.has(path)) {
    const reply = await fromServer();
    if (!reply.ok) return reply;
    opened.set(path, await reply.blob());
  }
  return new Response(opened.get(path));
};

const languageOf = (path) => (path.startsWith("zh/") ? "zh" : "en");
const interfaceLanguage = () => localStorage.getItem(LANGUAGE_KEY) ?? "en";

/** The interface follows the lesson in the address. A reload has no lesson there. */
function chooseInterfaceLanguage() {
  const path = new URLSearchParams(location.search).get("path");
  if (path) localStorage.setItem(LANGUAGE_KEY, languageOf(path));
  const locale = interfaceLanguage() === "zh" ? "zh_CN" : "en";
  // JupyterLite gathers its settings into this element, and then loads the code that reads them.
  const holder = document.getElementById("jupyter-config-data");
  new MutationObserver((_, observer) => {
    observer.disconnect();
    const config = JSON.parse(holder.textContent);
    config.settingsOverrides["@jupyterlab/translation-extension:plugin"] = { locale };
    holder.textContent = JSON.stringify(config);
  }).observe(holder, { childList: true });
}

/** The site's own version of an open notebook, or null if it has none. */
async function siteVersion(path) {
  return opened.has(path) ? JSON.parse(await opened.get(path).text()) : null;
}

function hasSameCells(one, other) {
  const cells = (notebook) =>
    JSON.stringify(notebook.cells.map((cell) => [cell.cell_type, [cell.source].flat().join("")]));
  return cells(one) === cells(other);
}

/** A widget dies with its kernel, yet JupyterLab prefers it to the picture stored beside it. */
function dropLiveForms(notebook) {
  for (const output of notebook.cells.flatMap((cell) => cell.outputs ?? [])) {
    if (String(output.data?.["text/html"]).includes("course-form")) delete output.data[WIDGET];
  }
}

/** Only an edited lesson is stored. Any other is read from the site, and so gets its updates. */
function storeOnlyEdits(contents) {
  const store = contents.save.bind(contents);
  contents.save = async (path, model) => {
    if (model?.type !== "notebook" || model.format !== "json") return store(path, model);
    const original = await siteVersion(path);
    if (original && hasSameCells(original, model.content)) {
      await contents.delete(path);
      return contents.get(path, { content: false });
    }
    dropLiveForms(model.content);
    return store(path, model);
  };
}

/** Open the site's version of a lesson, and keep the learner's under another name. */
async function reset(context, original, contents, words) {
  if (hasSameCells(original, context.model.toJSON())) return words.unchanged;
  await context.save();
  const copy = await contents.copy(context.path, context.path.split("/").slice(0, -1).join("/"));
  await contents.delete(context.path);
  await context.revert();
  return words.kept.replace("{name}", copy.name);
}

function element(tag, style, text = "") {
  return Object.assign(document.createElement(tag), { style, textContent: text });
}

/** The bar says how Python is doing and if edits are at risk, and has Download, Book and Reset. */
async function addBar(panel, app) {
  const { context, sessionContext } = panel;
  const words = COURSE.words[languageOf(context.path)];
  const [python, news] = [element("div", "", words.loading), element("b", "")];
  const status = element("div", "flex: 1");
  status.append(python, news);
  const atRisk = element("div", "max-width: 45%; text-align: right", words.atRisk);
  isPersistent?.then((isGranted) => isGranted && atRisk.remove());
  const message = element("div", "flex: 1 1 340px; display: flex; gap: 16px; align-items: center");
  message.append(status, atRisk);
  message.setAttribute("role", "status");
  const bar = element("div", BAR_STYLE);
  bar.className = "course-bar";
  bar.append(message);
  const holder = element("div", "");
  holder.append(bar);

  const Widget = Object.getPrototypeOf(app.shell.constructor); // Lumino's, which has no global name.
  panel.contentHeader.addWidget(new Widget({ node: holder }));
  const fit = () => {
    panel.contentHeader.node.style.minHeight = `${bar.offsetHeight}px`;
    panel.fit();
  };
  new ResizeObserver(fit).observe(bar);

  const addButton = (label, onclick) => {
    const button = element("button", "font: inherit; cursor: pointer", label);
    return bar.appendChild(Object.assign(button, { onclick }));
  };
  addButton(words.download, () => app.commands.execute("docmanager:download"));

  sessionContext.statusChanged.connect((_, status) => {
    if (status === "restarting") python.textContent = words.loading;
    if (status === "idle") python.textContent = words.ready;
  });

  await context.ready;
  if (innerWidth < 760) app.shell.collapseLeft(); // On a phone, the file list fills the screen.
  const original = await siteVersion(context.path);
  if (!original) return; // It is the learner's own notebook.
  const inBook = new URL(context.path.replace(/ipynb$/, "html"), ROOT);
  const link = element("a", "color: var(--jp-content-link-color); white-space: nowrap", words.book);
  bar.append(Object.assign(link, { href: inBook }));
  const version = context.model.getMetadata("course_version");
  if (version !== original.metadata.course_version) news.textContent = words.newer;
  const resetButton = addButton(words.reset, async () => {
    news.textContent = await reset(context, original, app.serviceManager.contents, words);
  });
  context.pathChanged.connect(() => resetButton.remove()); // Renamed, it is the learner's own.
}

/** JupyterLite leaves a start that has failed looking like one that is slow. */
function reportFailures() {
  let hasFailed = false;
  const fail = () => {
    if (hasFailed) return;
    hasFailed = true;
    const notice = element("div", FAILURE_STYLE, COURSE.words[interfaceLanguage()].failed);
    notice.className = "course-failure";
    notice.setAttribute("role", "alert");
    document.documentElement.append(notice);
  };
  addEventListener("error", (event) => event.target.tagName === "SCRIPT" && fail(), true);
  // A kernel that cannot start rejects with a text. So does one that is closed while it starts.
  addEventListener("unhandledrejection", ({ reason }) => {
    if (typeof reason === "string" && !reason.endsWith("was disposed")) fail();
  });
  window.Worker = class extends Worker {
    constructor(...options) {
      super(...options);
      // With no message, it is the worker's own file that could not be fetched.
      this.addEventListener("error", (event) => event.message || fail());
    }
  };
}

/** JupyterLite takes two notebooks of one name, such as a lesson's two editions, for the same. */
function tellEditionsApart(sessions) {
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...rest) => startNew({ ...options, name: options.path }, ...rest);
}

function start(app) {
  tellEditionsApart(app.serviceManager.sessions);
  storeOnlyEdits(app.serviceManager.contents);
  app.docRegistry.addWidgetExtension("Notebook", { createNew: (panel) => void addBar(panel, app) });
}

chooseInterfaceLanguage();
reportFailures();
// JupyterLite sets window.jupyterapp just before it starts.
Object.defineProperty(window, "jupyterapp", {
  configurable: true,
  set(app) {
    Object.defineProperty(window, "jupyterapp", { value: app });
    start(app);
  },
});
