// Asks before an observation is forgotten or edited, and stays until the server has done it.

import { $, update } from "./dom.js";
import { showMessage } from "./frame.js";
import { headline } from "./words.js";

export function confirmForgetting(observation, forget) {
  update($("confirm").querySelector("blockquote"), headline(observation));
  ask($("confirm"), "Forgetting…", forget);
}

/** `save` is given the fields that the person changed, so that a teammate's edit of another stays. */
export function offerEditing(observation, save) {
  const { elements } = $("edit").querySelector("form");
  const names = ["title", "narrative", "type"];
  for (const name of names) elements[name].value = observation[name] ?? "";
  const values = () => names.map((name) => [name, elements[name].value]);
  const before = Object.fromEntries(values());
  ask($("edit"), "Saving…", async () => {
    const changes = values().filter(([name, value]) => value !== before[name]);
    if (changes.length) await save(Object.fromEntries(changes));
  });
}

function ask(dialog, progress, work) {
  const [form, fields, outcome] = ["form", "fieldset", "output"].map((tag) =>
    dialog.querySelector(tag),
  );
  const report = (text, kind = "") => {
    update(outcome, text);
    outcome.className = kind;
    fields.disabled = text === progress;
  };
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    report(progress);
    try {
      await work();
      dialog.close();
    } catch (failure) {
      if (dialog.open) report(failure.message, "failure");
      else showMessage(failure.message);
    }
  };
  report("");
  dialog.showModal();
}
