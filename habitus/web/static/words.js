// Texts and names, in the page's language. `TEXTS` is texts.json, which has each text in English and Chinese.
// What the server calls "words" is one of the library's own texts, as {en, zh}.

const LOCALES = { en: "en", zh: "zh-CN" };
const EVERYWHERE = "*"; // As a workspace, this names the scope of the choices for all workspaces.
const LONGEST_PATH = 26; // A menu on a phone has room for this many characters.
let language = (localStorage.getItem("habitus-language") ?? navigator.language).startsWith("zh")
  ? "zh"
  : "en";

// Returns the text with this name, or null if there is none.
function lookUp(name) {
  return Object.hasOwn(TEXTS, name) ? TEXTS[name][language === "zh" ? 1 : 0] : null;
}

// Returns the text with this name, with each {field} filled in. If `fields.n` is 1, `NAME.one` is preferred.
function t(name, fields = {}) {
  const singular = fields.n === 1 && lookUp(`${name}.one`);
  const text = singular || (lookUp(name) ?? name);
  return text.replace(/\{(\w+)\}/g, (_, field) => fields[field].toLocaleString(LOCALES[language]));
}

// Spells out the control and direction characters in a text, since they could hide or reorder a name.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

// These format a time that is given in epoch milliseconds.
const formatTime = (at, options) => new Date(at).toLocaleString(LOCALES[language], options);
const day = (at) => formatTime(at, { dateStyle: "medium" });
const moment = (at) => formatTime(at, { dateStyle: "medium", timeStyle: "short" });
const time = (at) => formatTime(at, { timeStyle: "short" });

// Names the day that begins at `start` by its noon, which summer time cannot push into another day.
const shortDay = (start) => formatTime(start + 12 * 3_600_000, { month: "short", day: "numeric" });

// Returns how many minutes the browser's clock is ahead of UTC.
const utcOffset = () => -new Date().getTimezoneOffset();

// Joins texts as the language lists things: "a, b, and c".
const listed = (items) => new Intl.ListFormat(LOCALES[language]).format(items);

const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

// Makes a name out of an identifier, for a host's own keys and values, which have no text here.
const spelledOut = (name) => capitalised(name.replace(/[._-]/g, " "));

// Returns the name of a preference's key.
const keyName = (key) => lookUp(`key.${key}`) ?? spelledOut(key);

// Returns the name of a preference's key together with that of one of its values.
const choiceName = (key, value) => t("choice", { key: keyName(key), value: valueName(key, value) });

// Returns the name of a preference's value. If the page has no text for it, the browser names a language,
// and any other value is named as the library words it in an offer.
function valueName(key, value) {
  const text = lookUp(`${key}=${value}`);
  if (text) return text;
  if (key === "response.language") {
    const tag = { "zh-CN": "zh-Hans", "zh-TW": "zh-Hant" }[value] ?? value;
    return new Intl.DisplayNames(LOCALES[language], { type: "language" }).of(tag);
  }
  const words = loaded?.rows.find((row) => row.key === key)?.values[value];
  return words ? capitalised(words[language]) : spelledOut(value);
}

// Cuts the start off a long path, leaving enough to tell it from the others `among` which it is shown.
// A menu would cut off its end, which is usually what tells them apart.
function shortPath(path, among) {
  const isUnique = (end) => !among.some((other) => other !== path && other.endsWith(end));
  for (let length = LONGEST_PATH; length + 2 < path.length; length += 8) {
    const end = path.slice(-length).toWellFormed();
    const fromSlash = end.replace(/^[^/]*(?=\/)/, "");
    const found = [fromSlash, end].find(isUnique);
    if (found) return `…${found}`;
  }
  return path;
}

// Returns the name of a scope. Given the workspaces `among` which it is shown, its path is shortened.
function scopeName({ workspace, preset = "primary" }, among) {
  if (workspace === EVERYWHERE) return t("everywhere");
  const path = among ? shortPath(workspace, among) : workspace;
  return visible(preset === "primary" ? path : `${path} (${preset})`);
}

// Returns the notice that the action `name` has been done to one or more scopes.
function doneNotice(name, scopes, fields) {
  const scope = listed(scopes.map((where) => scopeName(where)));
  return t(scopes[0].workspace === EVERYWHERE ? `${name}.done.everywhere` : `${name}.done`, {
    scope,
    ...fields,
  });
}

// Returns the library's words as a string, without the backticks that it puts around names.
const wordsAsText = (words) => visible(capitalised(words[language]).replaceAll("`", ""));

// Returns the library's words as views, with what stands between backticks set as code.
function wordsAsViews(words) {
  const parts = capitalised(words[language]).split("`").map(visible);
  return parts.map((part, at) => (at % 2 ? h("code", part) : part));
}

// Returns a learned entry's title, with its workspace if it has one.
function entryName({ title, workspace }) {
  const name = wordsAsText(title);
  return workspace ? t("entry.in", { name, workspace: visible(workspace) }) : name;
}
