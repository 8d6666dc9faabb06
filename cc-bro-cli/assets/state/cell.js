// Values that several components show. Each is held once, here, and never copied into a component.

import { useLayoutEffect, useReducer } from "preact/hooks";

/** @template T */
export class Cell {
  /** @type {Set<() => void>} */
  listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

/**
 * A cell's value. The component is drawn again when it changes.
 * @template T
 * @param {Cell<T>} cell
 */
export function useCell(cell) {
  const [, redraw] = useReducer((/** @type {number} */ count) => count + 1, 0);
  useLayoutEffect(() => {
    const listener = () => redraw(undefined);
    cell.listeners.add(listener);
    return () => void cell.listeners.delete(listener);
  }, [cell]);
  return cell.value;
}
