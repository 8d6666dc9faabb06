// Building elements. Strings always become text nodes, so nothing from a worker is read as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {(Child | Child[])[]} children */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat()) if (child) fragment.append(child);
  element.replaceChildren(fragment);
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds an element only if its data has changed, which keeps focus and selection in the rest.
 * @param {Element} element @param {unknown} data @param {() => (Child | Child[])[]} build
 */
export function patch(element, data, build) {
  const json = JSON.stringify(data);
  if (shown.get(element) !== json) fill(element, ...build());
  shown.set(element, json);
}

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text);

/** @param {string} label @param {HTMLElement} control @param {Child} [help] */
export const field = (label, control, help) =>
  h("div", "field", h("label", {}, h("span", {}, label), control), help && h("small", {}, help));

/** @param {[value: string, label: string][]} choices */
export const options = (choices) => choices.map(([value, label]) => h("option", { value }, label));

/** @param {unknown} error */
export function problem(error) {
  const { message, hint } = /** @type {Failure} */ (error);
  return h("div", { className: "notice bad", role: "alert" }, h("p", {}, message), hint && h("p", "dim", prose(hint)));
}

/** Text with `code` in backticks. @param {string} text */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/**
 * A button that ignores clicks while its action runs, and shows a failure in `outlet`.
 * @param {string} label @param {Element} outlet @param {() => unknown} action @param {string} [className]
 */
export function button(label, outlet, action, className = "") {
  const element = h("button", { type: "button", className }, label);
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(outlet);
    try {
      await action();
    } catch (error) {
      fill(outlet, problem(error));
    }
    element.ariaBusy = null;
  };
  return element;
}

/** @param {string} title @param {(close: () => void) => (Child | Child[])[]} build */
export function dialog(title, build) {
  const element = h("dialog", { ariaLabel: title, onclose: () => element.remove() });
  const close = () => element.close();
  const cross = h("button", { className: "quiet close", ariaLabel: "Close", onclick: close }, "✕");
  fill(element, h("h2", {}, title), ...build(close), cross);
  document.body.append(element);
  element.showModal();
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return seconds ? `${seconds}s` : "<1s";
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return seconds < 86400
    ? `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`
    : `${Math.floor(seconds / 86400)}d`;
}

/** A duration that goes on counting. @param {number} milliseconds */
export function clock(milliseconds) {
  const element = h("time", {}, duration(milliseconds));
  element.dataset.since = String(Date.now() - milliseconds);
  return element;
}

setInterval(() => {
  for (const time of document.querySelectorAll("time"))
    time.textContent = duration(Date.now() - Number(time.dataset.since));
}, 1000);

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number | null} added @param {number | null} removed */
export const lines = (added, removed) =>
  added === null
    ? h("span", "dim", "binary or large")
    : h("span", "lines", h("ins", {}, `+${added}`), h("del", {}, `−${removed}`));

/**
 * Runs `work` now or, if it is running, once more afterwards. Slow work rests longer, so it never hogs the page.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      const start = performance.now();
      await work();
      await new Promise((resolve) => setTimeout(resolve, 2 * (performance.now() - start)));
    }
    running = false;
  };
}
