// Texts and names, in the page's language.

const LOCALES = { en: "en", zh: "zh-CN" };
const EVERYWHERE = "*"; // as a workspace
const LONGEST_PATH = 26; // what a menu on a phone has room for
let language = (localStorage.getItem("habitus-language") ?? navigator.language).startsWith("zh") ? "zh" : "en";

function lookUp(name) {
  return Object.hasOwn(TEXTS, name) ? TEXTS[name][language === "zh" ? 1 : 0] : null;
}

function t(name, fields = {}) {
  const text = (fields.n === 1 && lookUp(`${name}.one`)) || (lookUp(name) ?? name);
  return text.replace(/\{(\w+)\}/g, (_, field) => fields[field].toLocaleString(LOCALES[language]));
}

// Control and direction characters are spelled out: they could hide or reorder a name.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

const dated = (options) => (at) => new Date(at).toLocaleString(LOCALES[language], options);
const day = dated({ dateStyle: "medium" });
const moment = dated({ dateStyle: "medium", timeStyle: "short" });
const time = dated({ timeStyle: "short" });
// By its noon, which a change to summer time cannot push into another day.
const shortDay = (start) => dated({ month: "short", day: "numeric" })(start + 12 * 3_600_000);
const utcOffset = () => -new Date().getTimezoneOffset();
const listed = (items) => new Intl.ListFormat(LOCALES[language]).format(items);
const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());

// A host's own keys and values have no text here.
const spelled = (name) => capital(name.replace(/[._-]/g, " "));
const keyName = (key) => lookUp(`key.${key}`) ?? spelled(key);
const choiceName = (key, value) => t("choice", { key: keyName(key), value: valueName(key, value) });

// A value with no text of the page's own is named as the library words it in an offer.
function valueName(key, value) {
  const text = lookUp(`${key}=${value}`);
  const words = data?.rows.find((row) => row.key === key)?.values[value];
  if (text || key !== "response.language") return text ?? (words ? capital(words[language]) : spelled(value));
  const tag = { "zh-CN": "zh-Hans", "zh-TW": "zh-Hant" }[value] ?? value;
  return new Intl.DisplayNames(LOCALES[language], { type: "language" }).of(tag);
}

// A menu cuts off the end of a long path, which is what tells it from the others. This cuts off its start.
function shortPath(path, among) {
  const isUnique = (end) => !among.some((other) => other !== path && other.endsWith(end));
  for (let length = LONGEST_PATH; length + 2 < path.length; length += 8) {
    const end = path.slice(-length).toWellFormed();
    const found = [end.replace(/^[^/]*(?=\/)/, ""), end].find(isUnique);
    if (found) return `…${found}`;
  }
  return path;
}

function scopeName({ workspace, preset = "primary" }, among) {
  if (workspace === EVERYWHERE) return t("everywhere");
  const path = among ? shortPath(workspace, among) : workspace;
  return visible(preset === "primary" ? path : `${path} (${preset})`);
}

// A notice about a change to one or more scopes.
function done(name, scopes, fields) {
  const scope = listed(scopes.map((where) => scopeName(where)));
  return t(scopes[0].workspace === EVERYWHERE ? `${name}.done.everywhere` : `${name}.done`, { scope, ...fields });
}

// The library's words put names between backticks.
const plain = (words) => visible(capital(words[language]).replaceAll("`", ""));
const worded = (words) => capital(words[language]).split("`").map((part, n) => (n % 2 ? h("code", visible(part)) : visible(part)));
const entryName = ({ title, workspace }) => (workspace ? t("entry.in", { name: plain(title), workspace: visible(workspace) }) : plain(title));
