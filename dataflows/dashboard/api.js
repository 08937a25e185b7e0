// Calls to the server. Ids travel as parameters, where any text is safe.

import { find } from "./dom.js";

/** Well under what servers and proxies accept. */
const LONGEST_QUERY = 6000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  const token = sessionStorage.getItem("token");
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

export const ofView = (view, path, parameters) => get(`views/${encodeURIComponent(view.name)}/${path}`, parameters);

/** The answer, or `null` if what it asks about does not exist. */
export const unlessMissing = (answer) => answer.catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** A view's rows for these nodes. */
export async function rowsOf(view, ids) {
  let length = 0;
  const batches = d3.group(ids, (id) => Math.floor((length += encodeURIComponent(id).length + 4) / LONGEST_QUERY));
  const answers = await Promise.all([...batches.values()].map((id) => ofView(view, "nodes/-", { id })));
  return answers.flatMap((answer) => answer.rows);
}

export async function askForToken() {
  const dialog = find("#unlock");
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  sessionStorage.setItem("token", dialog.querySelector("input").value.replace(/[^ -~]/g, ""));
  dialog.querySelector("form").reset();
}
