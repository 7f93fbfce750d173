// Sends a note to an agent. `postern://plugin/notes/send?file=NAME` does the same from a link.
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { call, on, onCommand, onElement, run } from "./postern-plugin.mjs";

const NOTE = /\.(md|markdown|txt)$/i;
const NOTE_BYTES = 1 << 20;
const NOTES_SHOWN = 500;
const ENTRIES_SEARCHED = 20_000;

/** @typedef {{name: string, modified: number}} Note */

/** @type {Note[]} */
let notes = [];
let problem = "";
let filter = "";

/** @returns {Promise<string>} */
async function folder() {
  const { value } = await call("storage/get", { key: "folder" });
  return path.resolve(homedir(), (value ?? "~/notes").replace(/^~(\/|$)/, ""));
}

/** Finds the notes, newest first. Hidden folders and symlinks are left out. */
async function scan() {
  const root = await folder();
  /** @type {Note[]} */
  const found = [];
  const folders = [""];
  let searched = 0;
  problem = "";
  try {
    for (const inside of folders) {
      for (const entry of await readdir(path.join(root, inside), { withFileTypes: true })) {
        const name = path.join(inside, entry.name);
        if (entry.name.startsWith(".") || ++searched > ENTRIES_SEARCHED) continue;
        if (entry.isDirectory()) folders.push(name);
        if (entry.isFile() && NOTE.test(name)) found.push({ name, modified: (await stat(path.join(root, name))).mtimeMs });
      }
    }
    if (searched > ENTRIES_SEARCHED) problem = `Only the first ${ENTRIES_SEARCHED} files were looked at.`;
  } catch (error) {
    const denied = /** @type {NodeJS.ErrnoException} */ (error).code === "EACCES";
    problem = denied
      ? `Notes may not read ${root}. If the folder is new, run: postern plugin restart notes\nOtherwise: postern plugin allow notes --read "${root}"`
      : `There is no folder ${root}. Make it and restart Notes, or name another below.`;
  }
  notes = found.sort((a, b) => b.modified - a.modified);
}

async function draw() {
  const matching = notes.filter((note) => note.name.toLowerCase().includes(filter.toLowerCase()));
  const items = matching.slice(0, NOTES_SHOWN).map(({ name }) => ({ id: name, title: name }));
  const more = matching.length - items.length;
  const children = [
    ...(problem ? [{ type: "callout", tone: "warning", text: problem }] : []),
    { type: "input", id: "filter", placeholder: "Filter by name" },
    { type: "list", id: "notes", items, empty: "No notes." },
    ...(more ? [{ type: "text", style: "muted", text: `${more} more; filter to find them.` }] : []),
    { type: "section", title: "Folder", children: [{ type: "input", id: "folder", value: await folder() }] },
  ];
  await call("ui/setPanel", { tree: { type: "column", children } });
}

/**
 * The name may come from a link, and so from any web page. Whatever it is, after symlinks it must be a note inside
 * the folder, and the user sees the text before it goes anywhere.
 * @param {string} name
 */
async function send(name) {
  const root = await realpath(await folder());
  const file = await realpath(path.resolve(root, name)).catch(() => root);
  const inside = path.relative(root, file);
  const about = await stat(file);
  if (!NOTE.test(file) || inside.split(path.sep).some((part) => part.startsWith(".")) || !about.isFile()) {
    throw new Error("That is not a note in the notes folder.");
  }
  if (about.size > NOTE_BYTES) throw new Error("That note is over 1 MiB.");
  const text = new TextDecoder().decode(await readFile(file));
  await call("prompt/inject", { text, title: path.parse(file).name, target: "ask" });
}

on("panel/open", () => scan().then(draw));
onElement("notes", ({ item }) => send(item));
onElement("filter", ({ value }) => {
  filter = value;
  return draw();
});
onElement("folder", async ({ event, value }) => {
  if (event !== "submit") return;
  await call("storage/set", { key: "folder", value: value.trim() || null });
  await scan().then(draw);
});
onCommand("latest", async () => {
  await scan();
  if (notes.length === 0) throw new Error(problem || "There are no notes.");
  await send(notes[0].name);
});
on("url/open", ({ path: route, query }) => {
  if (route !== "send" || !query.file) throw new Error("Notes opens only send?file=NAME.");
  return send(query.file);
});

run();
